"""Exact moments of polynomials in Gaussian and Wishart matrices, as plain SymPy expressions."""
