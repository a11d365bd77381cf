"""A search for designs on which the k-class evaluators break their bounds.

It draws ordinary, extreme and structured designs, and then climbs from each kind's worst. This is
what sets the limits of the variances in `runtime.error_rates.convergence`.
"""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from bcs_evaluators import ExpansionWarning, multiclass
from bcs_symbolic.simulate import Estimate, class_errors, estimator_study

from .class_designs import (
    FAMILIES,
    Population,
    extreme_population,
    neighbour,
    ordinary_population,
    structured_population,
    with_sites,
)
from .climb import climb
from .report import Report, Settings

KINDS: dict[str, Callable[[np.random.Generator], Population]] = {
    "ordinary": ordinary_population,
    "extreme": extreme_population,
    **{family: partial(structured_population, family=family) for family in FAMILIES},
}


class Outcome(NamedTuple):
    """The share of a design's figures that the series gave, and the largest miss of any."""

    by_series: float
    miss: float


def _beyond_noise(derived: np.ndarray, simulated: list[Estimate]) -> np.ndarray:
    means, errors = np.array([(x.mean, x.standard_error) for x in simulated]).swapaxes(0, 1)
    return np.maximum(abs(derived - means) - 3 * errors, 0)


def _simulated(population: Population, seed: int) -> list[Estimate]:
    """The six fields of `rates`. Large samples are slow to draw, and their rates vary little."""
    values = sum(population.sizes) * (population.n_variables + len(population.sizes))
    runs = int(np.clip(6e6 / values, 400, 6000))
    study = estimator_study(**population.for_study(), runs=runs, seed=seed)
    return [getattr(study, name) for name in multiclass.Rates._fields[1:]]


def errors(population: Population, seed: int) -> Outcome:
    derived, raw = (multiclass.epmc(**population.for_epmc(), order=x) for x in (None, 1))
    by_series = float(np.allclose(derived, raw.clip(0, 1), rtol=0, atol=1e-12))
    simulated = class_errors(**population.for_class_errors(), tolerance=4e-4, seed=seed + 1)
    miss = _beyond_noise(derived, [simulated[:-1]]).max()
    return Outcome(by_series, float(np.nan_to_num(miss, nan=1)))


def means(population: Population, seed: int) -> Outcome:
    """The three means of `rates`, and the two `corrections`."""
    design = population.for_rates()
    derived = np.array([*multiclass.rates(**design)[1:4], *multiclass.corrections(**design)])
    by_series = np.allclose(
        derived[:3], multiclass.rates(**design, order=1)[1:4], rtol=0, atol=1e-12
    )
    actual, *estimates = _simulated(population, seed)[:3]
    biases = [
        Estimate(x.mean - actual.mean, np.hypot(x.standard_error, actual.standard_error), x.runs)
        for x in estimates
    ]
    miss = _beyond_noise(derived, [actual, *estimates, *biases]).max()
    return Outcome(float(by_series), float(np.nan_to_num(miss, nan=1)))


def variances(population: Population, seed: int) -> Outcome:
    rates = multiclass.rates(**population.for_rates())
    derived = np.array(rates[4:])
    if np.isnan(derived).all():
        return Outcome(0, 0)
    simulated = _simulated(population, seed)[3:]
    # A simulation knows nothing of a rate so near 0 or 1 that hardly a subject went the other way.
    seen = simulated[0].runs * np.array(population.sizes) * rates.bayes * (1 - rates.bayes) > 100
    with np.errstate(all="ignore"):
        misses = _beyond_noise(derived, simulated) / [x.mean for x in simulated]
    answered = ~np.isnan(derived)
    return Outcome(float(answered.mean()), float(misses.max(initial=0, where=answered & seen)))


PROMISES: dict[str, tuple[Callable[..., Outcome], float]] = {
    "epmc": (errors, 0.005),
    "means and corrections": (means, 0.01),
    "variances": (variances, 0.25),
}


def _record(population: Population, name: str, kind: str, outcome: Outcome) -> dict:
    design = {field: np.asarray(x).tolist() for field, x in population._asdict().items()}
    return design | {"evaluator": name, "kind": kind} | outcome._asdict()


def _search(name: str, kind: str, settings: Settings) -> list[dict]:
    """Random designs, and last the end of a climb from the worst."""
    rng = np.random.default_rng([settings.seed, [*PROMISES].index(name), [*KINDS].index(kind)])
    judge, count = PROMISES[name][0], -(-settings.designs // len(KINDS))
    drawn = [KINDS[kind](rng) for _ in range(count)]
    drawn = [with_sites(rng, x) for x in drawn] if name == "epmc" else drawn
    found = [(x, judge(x, seed)) for seed, x in enumerate(drawn, settings.seed)]
    start = max(found, key=lambda pair: (pair[1].miss, pair[1].by_series))[0]
    end, _ = climb(start, lambda x: judge(x, settings.seed).miss, neighbour, rng, 2 * count)
    # A fresh seed, because the climb has also picked the luckiest noise.
    found.append((end, judge(end, settings.seed + count)))
    return [_record(x, name, kind, outcome) for x, outcome in found]


def search(settings: Settings) -> Report:
    """How often the series of `epmc`, `rates` and `corrections` answer, and the largest misses."""
    rows, records, passed = [], [], True
    for name, kind in settings.track([*product(PROMISES, KINDS)]):
        with warnings.catch_warnings(action="ignore", category=ExpansionWarning):
            *drawn, climbed = _search(name, kind, settings)
        share = np.mean([record["by_series"] for record in drawn])
        misses = max(record["miss"] for record in drawn), climbed["miss"]
        rows.append([name, kind, str(len(drawn)), f"{share:.0%}", *(f"{x:.4f}" for x in misses)])
        records += [*drawn, climbed]
        passed &= max(misses) <= PROMISES[name][1]
    return Report(
        "A search over designs with 2 to 8 classes",
        ["evaluator", "kind", "designs", "by the series", "largest miss", "after climbing"],
        rows,
        "`epmc` must answer within 0.005. A mean or a correction must be within 0.01, and a "
        "variance within 25% or NaN. Misses are beyond three standard errors of the simulation.",
        passed,
        records,
    )
