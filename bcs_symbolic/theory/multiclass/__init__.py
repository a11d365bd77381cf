"""k classes: Schervish's rates for fixed p, and the high-dimensional series of the BCS rule."""
