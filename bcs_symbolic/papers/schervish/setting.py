"""What this paper's claims share."""

from functools import partial
from itertools import product

import sympy as sp

from bcs_symbolic.notation import Symmetric
from bcs_symbolic.notation.multiclass import (
    A11,
    A12,
    A22,
    FREE,
    Delta,
    l,
    n,
    n_1,
    n_k,
    p,
    sigma,
    sigma_inv,
    size,
)
from bcs_symbolic.papers.claim import Claim

# An observation, true and estimated class means, and the true and estimated covariance.
X, mu_i, mu_j, mu_k, xbar_i, xbar_j, xbar_k = (
    sp.MatrixSymbol(name, p, 1)
    for name in ["X", "mu_i", "mu_j", "mu_k", "xbar_i", "xbar_j", "xbar_k"]
)
V, W = Symmetric("V", p, p), Symmetric("W", p, p)
pi_i, pi_j, pi_k = sp.symbols("pi_i pi_j pi_k", positive=True)

# The two rates, and the indicators that X_k1 and X_k2 are classified correctly.
ACCR, PCCR, I1, I2 = sp.symbols("ACCR PCCR I1 I2", real=True)


def form(left: sp.MatrixExpr, covariance: sp.MatrixExpr, right: sp.MatrixExpr) -> sp.Expr:
    """The scalar left' covariance^-1 right."""
    return sp.Trace(left.T * covariance**-1 * right)


def summed(term: sp.Expr, *indices: sp.Symbol) -> sp.Sum:
    return sp.Sum(term, *((index, 1, l) for index in indices))


def _entries(array: sp.IndexedBase, matrix: sp.Matrix) -> dict[sp.Basic, sp.Expr]:
    return {array[a + 1, b + 1]: matrix[a, b] for a, b in product(range(matrix.rows), repeat=2)}


_SIGMA = sp.Matrix([[2, 1], [1, 3]])
THREE_CLASSES = (
    {l: 2, p: 3, n: 57, n_k: 30, size[1]: 10, size[2]: 20}
    | dict.fromkeys(FREE, 1)
    | _entries(sigma, _SIGMA)
    | _entries(sigma_inv, _SIGMA.inv())
)
TWO_CLASSES = {p: 3, n: 38, n_1: 20, n_k: 20, Delta: 2}
RESIDUALS = {l: 2, p: 3, n: 57, n_k: 20, A11: 3, A12: 1, A22: 2}

# Every expansion is said to be good to O(N^-2), where N is the least of the sizes and n.
expansion = partial(Claim, growing=(size, n_k, n), remainder=2, example=THREE_CLASSES)
two_class_expansion = partial(expansion, growing=(n_1, n_k, n), example=TWO_CLASSES)
density_expansion = partial(expansion, growing=(n_k, n), example=RESIDUALS)
