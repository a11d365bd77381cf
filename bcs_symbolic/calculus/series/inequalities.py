"""The series for the chance that a statistic with a normal limit is below a threshold.

The mean of such a statistic's absolute value comes from the same cumulants.
"""

from collections.abc import Iterable, Iterator
from math import factorial
from typing import NamedTuple

import sympy as sp
from sympy.core.symbol import Str

from bcs_symbolic.calculus.exact.conditioning import given_the_rest
from bcs_symbolic.calculus.exact.diagrams import places
from bcs_symbolic.calculus.exact.moments import expectation, variance
from bcs_symbolic.calculus.exact.parse import OutsideError, Parser
from bcs_symbolic.calculus.inputs import as_expression, refuse_namesakes
from bcs_symbolic.calculus.laws import Normal, RandomMatrix
from bcs_symbolic.calculus.results import Parts, qualified
from bcs_symbolic.calculus.standing import Held
from bcs_symbolic.notation import Phi, phi

from .asymptotics import leading_power
from .constants import checked_regime, expand_in
from .edgeworth import Edgeworth, Graded, absolute_terms, z
from .polynomial_parts import as_scalar, is_polynomial
from .powers import Powers
from .regime import Regime
from .remainder import Remainder
from .smooth import Expansion
from .taylor import LOG_T, no_series
from .writing import written, written_term

_INEQUALITIES = sp.StrictLessThan, sp.LessThan, sp.StrictGreaterThan, sp.GreaterThan


def probability(
    relation: sp.Rel, *, growing: sp.Symbol | Iterable[sp.Symbol], order: int
) -> sp.Expr:
    """The chance that an inequality holds, through t^-order as in `expand_in`.

    The two sides differ by a smooth function of polynomial statistics, such as a classifier's score
    or a test statistic. That difference must have a normal limit, with the threshold a bounded
    number of standard deviations from its mean. Anything else raises ValueError.
    """
    regime, order = Regime(tuple(checked_regime(growing, order))), sp.S(order)
    if not isinstance(relation, _INEQUALITIES):
        raise ValueError(f"probability takes an inequality, such as score < 0; got {relation}")
    lower, upper = as_expression(relation.lts), as_expression(relation.gts)
    refuse_namesakes(lower, upper, *regime.growing)
    if order < 0:
        raise ValueError(f"a probability starts at order 0, got order {order}")
    statistic = as_scalar(lower) - as_scalar(upper)
    if not statistic.has(RandomMatrix):
        raise ValueError(f"nothing is random in {relation}")
    expansion = Expansion([statistic], regime)
    value, powers, scales = _by_conditioning(statistic, regime, order) or _by_edgeworth(
        expansion, order
    )
    source = [Str("probability"), lower, upper]
    error = Remainder.of(source, regime, order, powers.after(order), scales)
    return qualified(Parts(value, error, expansion.domain))


class _Found(NamedTuple):
    value: sp.Expr
    powers: Powers
    scales: list[sp.Expr]


def _by_conditioning(statistic: sp.Expr, regime: Regime, order: sp.Rational) -> _Found | None:
    # For a polynomial, the U/V step is the first thing that its cumulants do.
    for conditional in [] if is_polynomial(statistic) else _given_training(statistic):
        try:
            expansion = Expansion([conditional], regime)
            series = expansion.cumulant((1,), order)
        except ValueError:
            continue  # the rest does not settle, so this was not the new subject
        return _Found(written(series, expansion.limit), expansion.powers((1,)), expansion.scales())
    return None


def _by_edgeworth(expansion: Expansion, order: sp.Rational) -> _Found:
    standard = _standardised(expansion, order)
    series = Edgeworth.below_zero(standard.generating, order)
    limit, *terms = (
        written_term(series.written_out(x), expansion.limit)
        for x in (z, *series.corrections.values())
    )
    return _Found(Phi(limit) + phi(limit) * sp.Add(*terms), standard.powers, expansion.scales())


def absolute_mean(
    factor: sp.Expr, statistic: sp.Expr, regime: Regime, order: sp.Rational
) -> sp.Expr:
    """E factor |statistic| through t^-order, where the statistic's normal limit straddles 0."""
    expansion = Expansion([statistic], regime)
    spread = expansion.spread(0)
    depth = max(order - leading_power(regime.scaled(factor)) - spread, sp.S.Zero)
    standard = _standardised(expansion, depth)
    terms = absolute_terms(standard.generating, depth)
    value = sp.Add(*(written_term(x, expansion.limit) for x in terms))
    value = value.xreplace({phi(0): 1 / sp.sqrt(2 * sp.pi)})
    power = spread + standard.powers.after(depth)
    source = [Str("absolute mean"), statistic]
    error = Remainder.of(source, regime, spread + depth, power, expansion.scales())
    mean = factor * qualified(Parts(value, error, expansion.domain))
    return expand_in(mean, growing=regime.growing, order=order)


def _given_training(statistic: sp.Expr) -> Iterator[sp.Expr]:
    """Phi(U / sqrt V), for each Gaussian in which the statistic is linear, and so N(-U, V)."""
    normals = statistic.atoms(Normal)
    for x in sorted(normals - {x for y in normals for x in y.mean.atoms(Normal)}, key=str):
        if given_the_rest(_degree, statistic, [x]) == 1:
            U, V = (given_the_rest(f, -statistic, [x]) for f in (expectation, variance))
            yield Phi(U / sp.sqrt(V))


def _degree(expression: sp.Expr) -> sp.Expr:
    parser = Parser([expression])
    try:
        terms = parser.read(expression)
    except OutsideError:
        return sp.oo
    random = [i for i, x in enumerate(parser.alphabet.letters) if isinstance(x.value, Normal)]
    return sp.S(max((len(places(diagram, random)) for diagram in terms), default=0))


class _Standardised(NamedTuple):
    generating: Graded  # log E exp(hx), for the statistic over the size of its spread
    powers: Powers


def _standardised(expansion: Expansion, order: sp.Rational) -> _Standardised:
    statistic, regime = expansion.describe(0), expansion.regime
    # The usual Edgeworth series needs two more cumulants for each order.
    expansion.check_work(int(2 * order) + 2, int(2 * order) + 2)
    spread = expansion.spread(0)
    # The j-th standardised cumulant is at most t^(1 - j * rate).
    if spread is None or (rate := 1 - spread - expansion.bound(0, spread + order)) <= 0:
        raise ValueError(f"{statistic} has no normal limit with growing=[{regime}]")
    terms: dict[tuple[sp.Rational, int], sp.Expr] = {}
    for j in range(1, max(2, (order + 1) // rate) + 1):
        series = expansion.cumulant((j,), order + j * spread).trimmed(expansion.limit, j * spread)
        if j == 1 and series.lowest < spread:
            raise ValueError(
                f"the mean of {statistic} is ever more standard deviations from 0 with "
                f"growing=[{regime}], so the probability tends to 0 or 1, and has no series"
            )
        if any(Held.resolved(x).has(LOG_T) for x in series.terms.values()):
            raise no_series(statistic, "it has a logarithmic term")
        # As symbols, the coefficients cannot be taken for the series' own z and sd.
        for power, term in series.terms.items():
            terms[power - j * spread, j] = Held.of(term / factorial(j), always=True)
    powers = expansion.powers((1,)) * Powers(offset=-spread)
    return _Standardised(terms, powers.in_a_function())
