"""The series for the probability that a statistic with a normal limit is below a threshold."""

from collections.abc import Iterable, Iterator
from math import factorial

import sympy as sp

from bcs_symbolic.calculus.exact.conditioning import given_the_rest
from bcs_symbolic.calculus.exact.diagrams import places
from bcs_symbolic.calculus.exact.moments import expectation, variance
from bcs_symbolic.calculus.exact.parse import OutsideError, Parser
from bcs_symbolic.calculus.inputs import refuse_namesakes
from bcs_symbolic.calculus.laws import Normal, RandomMatrix
from bcs_symbolic.notation import Phi, phi

from .asymptotics import checked_regime
from .edgeworth import Edgeworth, Graded, z
from .regime import Regime
from .smooth import Expansion, as_scalar, is_polynomial
from .taylor import LOG_T, Held, no_series
from .tidy import Tidier

_DEEPEST = 8  # orders past its first random term at which a variance is still looked for


def probability(
    relation: sp.Rel, *, growing: sp.Symbol | Iterable[sp.Symbol], order: int
) -> sp.Expr:
    """The chance that an inequality holds, through t^-order as in `expand_in`.

    The two sides differ by a smooth function of polynomial statistics, such as a classifier's score
    or a test statistic. That difference must have a normal limit, with the threshold a bounded
    number of standard deviations from its mean. Anything else raises ValueError.
    """
    regime = Regime(tuple(checked_regime(growing, order)))
    if not isinstance(
        relation, sp.StrictLessThan | sp.LessThan | sp.StrictGreaterThan | sp.GreaterThan
    ):
        raise ValueError(f"probability takes an inequality, such as score < 0; got {relation}")
    refuse_namesakes(relation, *regime.growing)
    if order < 0:
        raise ValueError(f"a probability starts at order 0, got order {order}")
    statistic = as_scalar(relation.lts) - as_scalar(relation.gts)
    if not statistic.has(RandomMatrix):
        raise ValueError(f"nothing is random in {relation}")
    tidied = Tidier([statistic], regime)
    # For a polynomial, the U/V step is the first thing that its cumulants do.
    for conditional in [] if is_polynomial(statistic) else _given_training(statistic):
        try:
            return tidied.series(Expansion([conditional], regime).cumulant((1,), sp.S(order)))
        except ValueError:
            continue  # the rest does not settle, so this was not the new subject
    generating = generating_function(statistic, regime, order)
    # As symbols, the coefficients cannot be taken for the series' own z and sd.
    series = Edgeworth.below_zero(
        {key: Held.of(x, always=True) for key, x in generating.items()}, order
    )
    limit, *terms = (tidied(series.written_out(x)) for x in (z, *series.corrections.values()))
    return Phi(limit) + phi(limit) * sp.Add(*terms)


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


def generating_function(statistic: sp.Expr, regime: Regime, order: int) -> Graded:
    """log E exp(hx) through t^-order, for the statistic over the size of its spread."""
    expansion = Expansion([statistic], regime)
    start = 2 * expansion.lowest(0, sp.S(_DEEPEST))
    spreads = (expansion.cumulant((2,), start + k).trimmed() for k in range(_DEEPEST))
    spread = next((series.lowest / 2 for series in spreads if series.terms), None)
    # The j-th standardised cumulant is at most t^(1 - j * rate).
    if spread is None or (rate := 1 - spread - expansion.bound(0, spread + order)) <= 0:
        raise ValueError(f"{statistic} has no normal limit with growing=[{regime}]")
    terms: dict[tuple[sp.Rational, int], sp.Expr] = {}
    for j in range(1, max(2, (order + 1) // rate) + 1):
        series = expansion.cumulant((j,), order + j * spread).trimmed(j * spread)
        if j == 1 and series.lowest < spread:
            raise ValueError(
                f"the mean of {statistic} is ever more standard deviations from 0 with "
                f"growing=[{regime}], so the probability tends to 0 or 1, and has no series"
            )
        if any(Held.resolved(x).has(LOG_T) for x in series.terms.values()):
            raise no_series(statistic, "it has a logarithmic term")
        terms |= {(k - j * spread, j): x / factorial(j) for k, x in series.terms.items()}
    return terms
