"""Planning and data analysis: thin layers on the generated evaluators."""
