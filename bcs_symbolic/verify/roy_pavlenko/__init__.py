"""The true value of each quantity that Roy and Pavlenko state."""
