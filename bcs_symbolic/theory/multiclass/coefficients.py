"""The rates in Schervish's basis: coefficients C, D, F and G, and the integrals J.

With c = sigma^-1 y, the integral of exp(x'c) phi(y) over the region is exp(x' sigma^-1 x / 2)
F(b - x). So the integral of a polynomial P(c) is the operator (exp(L/2) P)(-h) on F, where L is the
Laplacian in sigma^-1. Inverting that turns each operator into the paper's polynomial.
"""

from functools import cache
from math import factorial

import sympy as sp

from bcs_symbolic.calculus.indexed import by_degree, fresh
from bcs_symbolic.notation.multiclass import FREE, J, g, h, i, j, sigma_inv

from .rates import applied, mean_operator, variance_operator
from .scores import CLASSES, tidy


def _smoothed(polynomial: sp.Expr, vector: sp.IndexedBase, sign: int) -> sp.Expr:
    """exp(sign L / 2) applied to a polynomial."""
    total, step = sp.S.Zero, 0
    while polynomial != 0:
        total, step = total + polynomial, step + 1
        a, b = fresh(2)
        hessian = CLASSES.derivative(CLASSES.derivative(polynomial, vector, a), vector, b)
        polynomial = CLASSES.total(sign * sigma_inv[a, b] * hessian / (2 * step), [a, b])
    return total


def _reflected(polynomial: sp.Expr, vector: sp.IndexedBase) -> sp.Expr:
    return sp.Add(*((-1) ** d * part for (d,), part in by_degree(polynomial, vector).items()))


def _integrand(operator: sp.Expr, *vectors: sp.IndexedBase) -> dict[tuple[int, ...], sp.Expr]:
    for vector in vectors:
        operator = _smoothed(_reflected(operator, vector), vector, -1)
    return by_degree(tidy(operator), *vectors)


@cache
def mean_terms(rate: str) -> dict[int, sp.Expr]:
    """The part of each degree in the integrand of a mean, with h standing for sigma^-1 y.

    The constant part is left out, because J2 and J4 subtract the means that it cancels.
    """
    return {d: part for (d,), part in _integrand(mean_operator(rate), h).items() if d}


@cache
def coefficient(rate: str, degree: int) -> sp.Expr:
    """The array that multiplies J of one degree in a mean, symmetric in its indices i, j, q, t."""
    array = mean_terms(rate)[degree] / factorial(degree)
    for index in FREE[:degree]:
        array = CLASSES.derivative(array, h, index)
    return tidy(array)


@cache
def variance_terms(rate: str) -> dict[int, sp.Expr]:
    """The parts of a variance in J1 J1, J1 J2 and J2 J2: the paper's R5, R6 and R7."""
    terms = dict.fromkeys((5, 6, 7), sp.S.Zero)
    for degrees, part in _variance_integrand(rate).items():
        terms[3 + sum(degrees)] += applied(part, J)
    return {number: tidy(term) for number, term in terms.items()}


def _variance_integrand(rate: str) -> dict[tuple[int, ...], sp.Expr]:
    return {d: part for d, part in _integrand(variance_operator(rate), h, g).items() if all(d)}


def _variance_coefficient(rate: str) -> sp.Expr:
    part = _variance_integrand(rate)[1, 1]
    return tidy(CLASSES.derivative(CLASSES.derivative(part, h, i), g, j))


@cache
def named_coefficients() -> dict[str, sp.Expr]:
    """C1 to C4 and F2 belong to the apparent rate; D2, D4 and G2 to the plug-in rate."""
    return (
        {f"C{degree}": coefficient("apparent", degree) for degree in (1, 2, 3, 4)}
        | {f"D{degree}": coefficient("plugin", degree) for degree in (2, 4)}
        | {"F2": _variance_coefficient("apparent"), "G2": _variance_coefficient("plugin")}
    )


@cache
def integral(degree: int) -> sp.Expr:
    """J of one degree in the derivatives of F, less the paper's multiple of rho."""
    monomial = sp.Mul(*(h[index] for index in FREE[:degree]))
    parts = by_degree(_reflected(_smoothed(monomial, h, 1), h), h)
    return applied(sp.Add(*(part for (d,), part in parts.items() if d)))


def for_classes(expression: sp.Expr, k: int) -> sp.Expr:
    """Write out the sums of a general result for k classes."""
    return tidy(CLASSES.written_out(expression, k - 1))
