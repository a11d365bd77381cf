"""The series for a mean or a joint cumulant of smooth functions."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

import sympy as sp
from sympy.core.symbol import Str

from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.calculus.exact.moments import existence_margins
from bcs_symbolic.calculus.inputs import refuse_namesakes
from bcs_symbolic.calculus.laws import RandomMatrix
from bcs_symbolic.calculus.results import Parts, parts_of, qualified

from .inequalities import absolute_mean
from .polynomial_parts import as_scalar, is_polynomial
from .regime import Regime
from .remainder import Remainder
from .smooth import Expansion
from .writing import written


def cumulant_series(
    expressions: Sequence[sp.Expr], growing: Sequence[sp.Symbol], order: sp.Rational
) -> sp.Expr:
    refuse_namesakes(*expressions, *growing)
    scalars = [as_scalar(x) for x in expressions]
    regime, counts = Regime(tuple(growing)), Counter(scalars)
    if len(expressions) == 1 and (kinks := _kinks(scalars[0], regime)):
        return _mean_with_kinks(scalars[0], kinks, regime, order)
    expansion = Expansion(list(counts), regime)
    orders = tuple(counts.values())
    value = written(expansion.cumulant(orders, order), expansion.limit)
    domain = expansion.domain
    if all(map(is_polynomial, counts)):
        domain &= Domain(margins=existence_margins(*counts.elements()), complete=True)
    power = expansion.powers(orders).after(order)
    source = [Str("cumulant"), *expressions]
    error = Remainder.of(source, regime, order, power, expansion.scales())
    return qualified(Parts(value, error, domain))


class _Kink(NamedTuple):
    """A `term` of a sum that is `factor` times the absolute value of `statistic`."""

    term: sp.Expr
    factor: sp.Expr
    statistic: sp.Expr


def _kinks(expression: sp.Expr, regime: Regime) -> list[_Kink]:
    """Those whose statistic stays within a few standard deviations of 0."""
    found = []
    for term in sp.Add.make_args(expression):
        random, constant = sp.sift(
            sp.Mul.make_args(term), lambda x: x.has(RandomMatrix), binary=True
        )
        # SymPy writes |a / b| as |a| / |b|.
        powers = [x.as_base_exp() for x in random]
        if not powers or term.has(sp.I) or not all(isinstance(x, sp.Abs) for x, _ in powers):
            continue
        statistic = sp.Mul(*(x.args[0] ** exponent for x, exponent in powers))
        if all(k.is_Integer for _, k in powers) and Expansion([statistic], regime).is_centred(0):
            found.append(_Kink(term, sp.Mul(*constant), statistic))
    return found


def _mean_with_kinks(
    expression: sp.Expr, kinks: list[_Kink], regime: Regime, order: sp.Rational
) -> sp.Expr:
    means = [absolute_mean(x.factor, x.statistic, regime, order) for x in kinks]
    if (smooth := expression - sp.Add(*(x.term for x in kinks))) != 0:
        means.append(cumulant_series([smooth], regime.growing, order))
    return sum(means[1:], means[0])


def entrywise(shape: tuple[int, int], series: Sequence[sp.Expr]) -> sp.MatrixExpr:
    """One matrix from the series of its entries."""
    entries = [parts_of(x) for x in series]
    values = sp.ImmutableMatrix(*shape, [x.value for x in entries])
    errors = sp.ImmutableMatrix(*shape, [x.error for x in entries])
    return qualified(Parts(values, errors, reduce(and_, [x.domain for x in entries])))
