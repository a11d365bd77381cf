"""The series for a mean or a joint cumulant of smooth functions."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import and_

import sympy as sp
from sympy.core.symbol import Str

from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.calculus.exact.moments import existence_margins
from bcs_symbolic.calculus.inputs import refuse_namesakes
from bcs_symbolic.calculus.laws import RandomMatrix
from bcs_symbolic.calculus.results import Parts, parts_of, qualified

from .inequalities import absolute_mean
from .regime import Regime
from .remainder import Remainder
from .smooth import Expansion, as_scalar, is_polynomial
from .writing import written


def cumulant_series(
    expressions: Sequence[sp.Expr], growing: Sequence[sp.Symbol], order: sp.Rational
) -> sp.Expr:
    refuse_namesakes(*expressions, *growing)
    regime, counts = Regime(tuple(growing)), Counter(map(as_scalar, expressions))
    if len(expressions) == 1 and (kinks := _kinks(*counts, regime)):
        return _mean_with_kinks(*counts, kinks, regime, order)
    expansion = Expansion(list(counts), regime)
    orders = tuple(counts.values())
    value = written(expansion.cumulant(orders, order), expansion.limit)
    domain = expansion.domain
    if all(map(is_polynomial, counts)):
        domain &= Domain(margins=existence_margins(*counts.elements()), complete=True)
    power = expansion.powers(orders).after(order)
    source = [Str("cumulant"), *expressions]
    error = Remainder.of(source, regime, order, power, expansion.limit.margins)
    return qualified(Parts(value, error, domain))


def _kinks(expression: sp.Expr, regime: Regime) -> list[sp.Expr]:
    """The terms c |x| of a sum whose x stays within a few standard deviations of 0."""
    found = []
    for term in sp.Add.make_args(expression):
        random = [x for x in sp.Mul.make_args(term) if x.has(RandomMatrix)]
        is_absolute = len(random) == 1 and isinstance(random[0], sp.Abs)
        if is_absolute and Expansion(random[0].args, regime).is_centred(0):
            found.append(term)
    return found


def _mean_with_kinks(
    expression: sp.Expr, kinks: list[sp.Expr], regime: Regime, order: sp.Rational
) -> sp.Expr:
    means = [absolute_mean(term, regime, order) for term in kinks]
    if (smooth := expression - sp.Add(*kinks)) != 0:
        means.append(cumulant_series([smooth], regime.growing, order))
    return sum(means[1:], means[0])


def entrywise(shape: tuple[int, int], series: Sequence[sp.Expr]) -> sp.MatrixExpr:
    """One matrix from the series of its entries."""
    entries = [parts_of(x) for x in series]
    values = sp.ImmutableMatrix(*shape, [x.value for x in entries])
    errors = sp.ImmutableMatrix(*shape, [x.error for x in entries])
    return qualified(Parts(values, errors, reduce(and_, [x.domain for x in entries])))
