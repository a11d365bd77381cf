"""Formulas, claims and tables exactly as printed. Nothing here sees a derivation."""
