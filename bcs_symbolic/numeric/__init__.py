"""From SymPy to numbers: one lowering, behind generated code, `evaluator` and `monte_carlo`."""
