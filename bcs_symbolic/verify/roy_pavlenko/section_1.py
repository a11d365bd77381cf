"""The abstract and section 1."""

import sympy as sp

from bcs_symbolic.notation.two_level import m, n, u
from bcs_symbolic.papers.roy_pavlenko.setting import A1
from bcs_symbolic.theory.two_level import structure
from bcs_symbolic.verify.catalogue import Reference

from .reading import growth, tests


@tests("parameter-count")
def _parameter_count() -> Reference:
    def symmetric(size: sp.Expr) -> sp.Expr:
        row = sp.Dummy(integer=True)
        return sp.summation(row, (row, 1, size))

    blocks = structure.covariance().blocks()
    return Reference({"BCS": len(blocks) * symmetric(m), "unstructured": symmetric(m * u)})


@tests("least-n")
def _least_n() -> Reference:
    """A Wishart matrix has an inverse only with at least m degrees of freedom."""
    mean_block, _ = structure.blocks()
    return Reference(m + n - mean_block.df)


@tests("growth-of-u")
def _growth_of_u() -> Reference:
    return Reference(growth(u, A1))
