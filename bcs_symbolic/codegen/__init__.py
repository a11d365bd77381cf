"""Printers that turn SymPy results into Python and LaTeX, and know no paper."""
