"""The only place where printed and derived formulas meet."""

from bcs_symbolic.papers.claim import Claim

from .checker import Finding, check

__all__ = ["Claim", "Finding", "check"]
