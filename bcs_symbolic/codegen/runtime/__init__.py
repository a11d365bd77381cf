"""Hand-written NumPy and SciPy helpers for the generated evaluators."""
