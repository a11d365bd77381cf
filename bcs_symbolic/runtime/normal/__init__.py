"""The multivariate normal distribution function, its derivatives, and orthant probabilities."""
