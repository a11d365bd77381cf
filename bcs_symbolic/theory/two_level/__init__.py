"""Two classes with block compound symmetric covariance."""
