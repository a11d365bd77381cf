"""Two-class evaluators

The peer is `sympy.lambdify(cse=True)` of the same expression, with SciPy's `ndtr` for Φ and no
input checks, at its best as under "Compiled expressions". No compiler is among the peers. The
number after a task counts designs. They are random, with every argument a float64 array, and with
classes large enough for the series. The floor is one `ndtr`, one `exp` and one `sqrt` per design.
`epmc(order=0)` and `roy_pavlenko_limit` are so short that the floor and the input checks leave no
room for the targets.
"""

import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from inspect import signature

import numpy as np
import sympy as sp
from scipy.special import ndtr

from bcs_evaluators import ExpansionWarning, multiclass, published, two_level
from bcs_symbolic.notation import two_level as notation
from bcs_symbolic.papers.roy_pavlenko import formulas
from bcs_symbolic.theory.two_level import moments, series
from benchmarks.evaluator import at_its_best
from benchmarks.timing import Row, best_time

SYMBOLS = {
    "n_variables": notation.m,
    "n_sites": notation.u,
    "n1": notation.n1,
    "n2": notation.n2,
    "d2": notation.d2,
    "d2_mean": notation.d2_mean,
    "d2_contrast": notation.d2_contrast,
}
PRINTED = ["n_variables", "n_sites", "n1", "n2", "d2"]
DERIVED = [*PRINTED[:-1], "d2_mean", "d2_contrast"]


def designs(size: int, names: list[str]) -> dict:
    rng = np.random.default_rng(0)
    ranges = {"n_variables": (2, 30), "n_sites": (2, 20), "n1": (80, 300), "n2": (80, 300)}
    drawn = {
        name: 1.0 * rng.integers(*ranges[name], size) if name in ranges else rng.uniform(1, 6, size)
        for name in names
    }
    return drawn if size > 1 else {name: value.item() for name, value in drawn.items()}


def lambdified(expression: sp.Expr, names: list[str]) -> Callable:
    one_direction = {notation.contrast_signal(j): notation.d2_contrast**j for j in range(2, 5)}
    expression = expression.xreplace(one_direction | {notation.log_odds: 0})
    normal = {"Phi": ndtr, "phi": lambda x: np.exp(-0.5 * x * x) * (2 * np.pi) ** -0.5}
    return sp.lambdify(
        [SYMBOLS[name] for name in names],
        expression,
        [normal, "numpy"],
        cse=True,
        docstring_limit=0,
    )


def run() -> Iterator[Row]:
    warnings.simplefilter("ignore", ExpansionWarning)
    exact = sp.Tuple(*(moment.total for moment in moments.exact_moments().values()))
    cases = [
        (f"epmc(order={k})", partial(two_level.epmc, order=k), series.epmc(k), DERIVED)
        for k in range(4)
    ]
    cases += [
        ("moments", two_level.moments, exact, DERIVED),
        ("roy_pavlenko_epmc", published.roy_pavlenko_epmc, formulas.THEOREM_2, PRINTED),
        ("roy_pavlenko_limit", published.roy_pavlenko_limit, formulas.LIMIT, PRINTED),
    ]
    for name, ours, expression, names in cases:
        peer = lambdified(formulas.in_design(expression), names)
        for size, target in [(10**6, 3), (1000, None), (1, 0.5)]:
            design = designs(size, names)
            columns = [*design.values()]
            best = at_its_best(peer, columns) if size > 1000 else partial(peer, *columns)
            times = best_time(partial(ours, **design)), best_time(best)
            yield Row(f"`{name}`, {size:,}", times[0], "lambdify", times[1], target)
        if name == "epmc(order=3)":
            ours_time = best_time(partial(two_level.epmc, **design))
            yield Row("`epmc`, 1", ours_time, "lambdify", times[1], 0.5)
    floor_design = designs(10**6, PRINTED)
    x = floor_design["d2"]
    floor = best_time(lambda: (ndtr(x), np.exp(x), np.sqrt(x)))
    short = [two_level.bayes_error, published.kubokawa_limit, published.mclachlan_difference]
    for function in [*short, published.okamoto_error, multiclass.two_class_corrections]:
        own = {k: v for k, v in floor_design.items() if k in signature(function).parameters}
        seconds = best_time(partial(function, **own))
        yield Row(f"`{function.__name__}`, 1,000,000", seconds, "floor", floor)
    for size in (10**6, 10**7):
        design = designs(size, DERIVED)
        x = design["d2_mean"]
        floor = best_time(lambda x=x: (ndtr(x), np.exp(x), np.sqrt(x)))
        ours_time = best_time(partial(two_level.epmc, **design))
        tracemalloc.start()
        two_level.epmc(**design)
        extra = tracemalloc.get_traced_memory()[1] - 8 * size
        tracemalloc.stop()
        note = f"{extra / 1e6:.0f} MB beyond inputs and output"
        yield Row(f"`epmc`, {size:,}", ours_time, "floor", floor, 0.01, note)
