"""k classes and p variables, in the letters of Schervish (1981). Rates are those of class k.

Indices run over the l = k - 1 other classes. Here n is the pooled degrees of freedom.
"""

import re

import sympy as sp

l, p, n, n_k = sp.symbols("l p n n_k", positive=True, integer=True)
i, j, q, t = FREE = sp.symbols("i j q t", positive=True, integer=True)

size = sp.IndexedBase("size", positive=True)  # size[i] is the paper's n_i
sigma = sp.IndexedBase("sigma")  # (mu_i - mu_k)' V^-1 (mu_j - mu_k)
sigma_inv = sp.IndexedBase("sigma_inv")

# The rate rho_k is F(b) = P(N(0, sigma) <= b). An operator is a polynomial in h[i] = d/db_i, and
# in a variance g[i] differentiates the second factor of F(b) F(b).
h, g = sp.IndexedBase("h"), sp.IndexedBase("g")
rho = sp.Symbol("rho", positive=True)


def F(order: int) -> sp.IndexedBase:
    """The derivatives of F of one order."""
    return sp.IndexedBase(f"dF{order}")


def J(order: int) -> sp.IndexedBase:
    return sp.IndexedBase(f"J{order}")


def is_over_classes(array: sp.IndexedBase) -> bool:
    """Whether it is one of this model's arrays, whose indices run from 1 to l."""
    numbered = re.fullmatch(r"(dF|J)\d+|gram", array.name)
    return bool(numbered) or array in (size, sigma, sigma_inv, h, g)


# Lemma 1: the inner products, in W^-1, of two observations' residuals.
A11, A12, A22 = sp.symbols("A11 A12 A22", real=True)

# Two classes: their distance, the size of the other class, and log(pi_1 / pi_2).
Delta, n_1 = sp.Symbol("Delta", positive=True), sp.Symbol("n_1", positive=True, integer=True)
log_odds = sp.Symbol("log_odds", real=True)
