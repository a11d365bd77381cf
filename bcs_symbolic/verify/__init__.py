"""The only place where printed and derived formulas meet."""
