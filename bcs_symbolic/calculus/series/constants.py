"""`expand_in`: the series of a formula in which nothing is random."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from operator import add, mul
from typing import Any

import sympy as sp

from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.calculus.floats import Rounded, read_floats
from bcs_symbolic.calculus.inputs import as_sympy, refuse_namesakes
from bcs_symbolic.calculus.results import Parts, parts_of, qualified

from .asymptotics import MAX_ORDER, scaled_terms, series_terms
from .powers import divisors, powers_in
from .regime import Regime
from .remainder import Remainder, error_power


def checked_regime(growing: sp.Symbol | Iterable[sp.Symbol], order: int) -> list[sp.Symbol]:
    symbols = [growing] if isinstance(growing, sp.Basic | str) else list(growing)
    if not symbols or not all(isinstance(symbol, sp.Symbol) for symbol in symbols):
        raise ValueError(f"growing must list one or more symbols, got {growing!r}")
    if not isinstance(order, int | sp.Rational) or isinstance(order, bool):
        raise ValueError(f"order must be an integer or a SymPy Rational, got {order!r}")
    if order > MAX_ORDER:
        raise ValueError(f"order {order} is past the limit of {MAX_ORDER}")
    return list(dict.fromkeys(symbols))


def expand_in(expression: Any, *, growing: sp.Symbol | Iterable[sp.Symbol], order: int) -> sp.Expr:
    """Scale the `growing` symbols by t, keep the terms through t^-order, and set t = 1.

    `growing=[n]` is the regime with m fixed, and `growing=[n, m]` the one with m/n fixed. When a
    dimension grows, tr Sigma grows with it, and mu' Sigma mu does not. What has no series in
    powers of t raises ValueError. A series that is given is never extended past its own order.
    """
    regime, order = Regime(tuple(checked_regime(growing, order))), sp.S(order)
    given = parts_of(as_sympy(expression))
    if not isinstance(given.value, sp.Expr):
        raise ValueError(f"expand_in takes a scalar or a matrix, got {expression}")
    refuse_namesakes(given.value, given.domain.parts, *regime.growing)
    value, limit = read_floats(given.value), in_the_limit(given.domain, regime)
    if value.is_Matrix:
        kept, scalars = _matrix_series(value, regime, order, limit)
    else:
        scaled = regime.scaled(value)
        known = None if given.is_exact else error_power(given.error, regime, limit)
        terms = scaled_terms(scaled, order, limit).items()
        kept = sp.Add(*(term for power, term in terms if known is None or power < known))
        scalars = [scaled]
    powers = reduce(add, [powers_in(x, limit) for x in scalars])
    scales = [*limit.margins, *(x for part in scalars for x in divisors(part, limit))]
    error = Remainder.of([given.value], regime, order, powers.after(order), scales)
    if value.is_Matrix:
        error *= sp.MatrixSymbol("remainder", *value.shape)
    if not given.is_exact:
        error += given.error
    return qualified(Parts(Rounded.resolved(kept), error, given.domain))


def _matrix_series(
    matrix: sp.MatrixExpr, regime: Regime, order: sp.Rational, domain: Domain
) -> tuple[sp.MatrixExpr, list[sp.Expr]]:
    """Its series, by entries if it is written out and else by products, and their scalars."""
    if isinstance(matrix, sp.MatrixBase):
        factors, words = [regime.scaled(x) for x in matrix], None
    else:
        factors, words = map(list, zip(*regime.words(matrix), strict=True))
    sums = [sp.Add(*scaled_terms(x, order, domain).values()) for x in factors]
    if words is None:
        return sp.ImmutableMatrix(*matrix.shape, sums), factors
    return sp.MatAdd(*map(mul, sums, words)).doit(deep=False), factors


def in_the_limit(domain: Domain, regime: Regime) -> Domain:
    """The domain of a series' terms: where n - p - 3 is positive for large t, so is n - p."""
    margins = [x for x in regime.growing if isinstance(x, sp.Symbol)]
    for margin in domain.margins:
        lead = next(iter(series_terms(margin, regime.growing, 0).values()), sp.S.Zero)
        if lead.is_nonpositive or _is_negative(lead, regime):
            raise ValueError(
                f"with growing=[{regime}] the moment ceases to exist, since it needs {margin} > 0; "
                "let the degrees of freedom grow with the dimension"
            )
        if not lead.is_number:
            margins.append(lead)
    return replace(domain, margins=()) & Domain(margins=tuple(margins), complete=True)


def _is_negative(lead: sp.Expr, regime: Regime) -> bool:
    positive = {x: sp.Dummy(positive=True) for x in regime.growing}
    return bool(lead.xreplace(positive).is_nonpositive)
