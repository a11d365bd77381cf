"""Side-by-side timings. Each module but `timing` has a `run()` that yields rows of the table."""
