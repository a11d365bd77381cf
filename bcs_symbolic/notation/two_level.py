"""Two classes, with m variables at u sites, in the letters of Roy and Pavlenko (2016)."""

import sympy as sp

m, u, n1, n2 = sp.symbols("m u n1 n2", positive=True, integer=True)
n = n1 + n2

d2_mean, d2_contrast = sp.symbols("d2_mean d2_contrast", nonnegative=True)
d2 = sp.Symbol("d2", nonnegative=True)
log_odds = sp.Symbol("log_odds", real=True)  # log(pi_1 / pi_2)

Sigma0, Sigma1 = sp.MatrixSymbol("Sigma0", m, m), sp.MatrixSymbol("Sigma1", m, m)

# The three-term splits of U and V, and the moments of their parts.
U0, U1, U2, V1, V2 = sp.symbols("U0 U1 U2 V1 V2", real=True)
V0 = sp.Symbol("V0", positive=True)


class E(sp.Function):
    """An expectation over training sets that is left unevaluated."""


# One block: r columns that share an estimate with nu = m + q degrees of freedom.
r, q = sp.symbols("r q", positive=True)
q0 = sp.Symbol("q0", positive=True)  # r n - m, the part of q that grows


def signal(j: int) -> sp.Symbol:
    """tr (delta delta')^j in one block: the j-th power sum of its signal's eigenvalues."""
    return sp.Symbol(f"p{j}", nonnegative=True)


def contrast_signal(j: int) -> sp.Symbol:
    """`signal(j)` of the contrast block."""
    return d2_contrast if j == 1 else sp.Symbol(f"c{j}", nonnegative=True)
