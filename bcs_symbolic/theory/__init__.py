"""The derivations, as cached pure functions. Nothing here sees a printed answer."""
