"""Expansions in a regime where some symbols grow in proportion and the others stay fixed."""

from collections import defaultdict
from collections.abc import Iterable

import sympy as sp
from flint import fmpq_mpoly

from .rational import Field, Ratio, atoms_of, coefficients


def expand_in(
    expression: sp.Expr, *, growing: sp.Symbol | Iterable[sp.Symbol], order: int
) -> sp.Expr:
    """Scale the `growing` symbols by t, keep the terms through t^-order, and set t = 1.

    `growing=[n]` is the regime with m fixed, and `growing=[n, m]` the one with m/n fixed.
    Matrices and their traces count as fixed.
    """
    symbols = [growing] if isinstance(growing, sp.Basic) else list(growing)
    if not symbols or not all(isinstance(symbol, sp.Symbol) for symbol in symbols):
        raise ValueError(f"growing must list one or more symbols, got {growing}")
    if not isinstance(order, int | sp.Integer):
        raise ValueError(f"order must be a whole number, got {order}")

    def expand(part: sp.Expr) -> sp.Expr:
        if isinstance(part, sp.MatrixBase):
            return part.applyfunc(expand)
        if isinstance(part, sp.MatAdd):
            return sp.MatAdd(*map(expand, part.args)).doit(deep=False)
        if part.is_Matrix:
            factor, matrices = part.as_coeff_matrices()
            return expand(factor) * sp.prod(matrices[1:], start=matrices[0])
        return sp.Add(*series_terms(part, symbols, int(order)).values())

    return expand(sp.sympify(expression, strict=True))


def series_terms(
    expression: sp.Expr, growing: list[sp.Symbol], order: int
) -> dict[sp.Rational, sp.Expr]:
    """The non-zero terms of `expand_in` for a scalar, by their power of 1/t."""
    t = sp.Dummy("t", positive=True)
    atoms = atoms_of(expression)
    if any(atom.free_symbols & set(growing) for atom in atoms if not atom.is_Symbol):
        return _general_terms(expression, growing, order)
    field = Field(dict.fromkeys([t, *growing, *atoms]))
    for symbol in set(growing):
        field.define(symbol, field.read(symbol) * field.read(t) ** -1)
    terms = laurent(field.read(expression), order)
    return {sp.Integer(power): field.write(term) for power, term in terms.items()}


def laurent(ratio: Ratio, order: int) -> dict[int, Ratio]:
    """The non-zero coefficients of a function in its first generator, through the given power."""
    if ratio.numerator == 0:
        return {}
    ratio = ratio.reduced()
    (top, top_power), (bottom, bottom_power) = map(_split, (ratio.numerator, ratio.denominator))
    first = top_power - bottom_power
    # Long division, with the j-th quotient held over bottom[0]^(j + 1) so that it stays polynomial.
    quotients: list[fmpq_mpoly] = []
    for j in range(order - first + 1):
        known = (bottom[i] * quotients[j - i] * bottom[0] ** (i - 1) for i in range(1, j + 1))
        quotients.append(top[j] * bottom[0] ** j - sum(known))
    return {
        first + j: Ratio(quotient, bottom[0] ** (j + 1)).reduced()
        for j, quotient in enumerate(quotients)
        if quotient != 0
    }


def _split(polynomial: fmpq_mpoly) -> tuple[dict[int, fmpq_mpoly], int]:
    """The coefficients in the first generator from its lowest power up, and that power."""
    ring = polynomial.context()
    lowest = int(polynomial.term_content().degrees()[0])
    found = coefficients(polynomial, ring.gen(0))[lowest:]
    return defaultdict(lambda: ring.constant(0), enumerate(found)), lowest


def _general_terms(
    expression: sp.Expr, growing: list[sp.Symbol], order: int
) -> dict[sp.Rational, sp.Expr]:
    """Roots and functions of the growing symbols are left to SymPy's slower `series`."""
    small = sp.Dummy("epsilon", positive=True)
    held = {
        atom: sp.Dummy()
        for atom in expression.atoms(sp.Trace, sp.matrices.expressions.matexpr.MatrixElement)
    }
    scaled = expression.xreplace(held | {symbol: symbol / small for symbol in growing})
    terms: dict[sp.Rational, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term in sp.Add.make_args(sp.expand_mul(sp.series(scaled, small, 0, order + 1).removeO())):
        coefficient, power = term.as_coeff_exponent(small)
        if coefficient.has(small):
            raise ValueError(f"{expression} has no expansion in powers of the growing symbols")
        if power <= order:
            terms[power] += coefficient.xreplace({dummy: atom for atom, dummy in held.items()})
    return {power: terms[power] for power in sorted(terms) if terms[power] != 0}
