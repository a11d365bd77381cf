"""Expectations over some random matrices, with the others held."""

from collections.abc import Callable, Collection

import sympy as sp

from bcs_symbolic.calculus.laws import RandomMatrix, Wishart
from bcs_symbolic.notation import Symmetric


def given_the_rest(
    moment: Callable[[sp.Expr], sp.Expr], expression: sp.Expr, free: Collection[RandomMatrix] = ()
) -> sp.Expr:
    """An exact `moment` over the `free` matrices. With none, a mean only multiplies out."""
    held = {
        x: (Symmetric if isinstance(x, Wishart) else sp.MatrixSymbol)(f"given {x.name}", *x.shape)
        for x in expression.atoms(RandomMatrix) - set(free)
    }
    return moment(expression.xreplace(held)).xreplace({name: x for x, name in held.items()})
