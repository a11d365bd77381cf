"""The hand-written NumPy that the generated evaluators run on. It is copied into the output."""
