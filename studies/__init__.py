"""Studies behind the figures in the manual. They are not part of the installed package."""
