"""Monte Carlo for any expression in random matrices. Of the calculus it knows only the laws."""

from .estimates import monte_carlo

__all__ = ["monte_carlo"]
