"""Table 1 simulated again, and the remarks that rest on it."""

from collections.abc import Callable
from decimal import Decimal
from functools import cache, partial
from math import hypot, sqrt

import numpy as np
import sympy as sp

from bcs_symbolic.notation.multiclass import F, n, n_k, p, sigma, size
from bcs_symbolic.papers.schervish import section_6 as paper
from bcs_symbolic.runtime.normal.cdf import Floats
from bcs_symbolic.runtime.normal.derivatives import cdf_derivatives
from bcs_symbolic.simulate import Estimate, estimator_study
from bcs_symbolic.simulate.estimators import ErrorRow
from bcs_symbolic.theory.multiclass.rates import bias
from bcs_symbolic.theory.multiclass.scores import CLASSES
from bcs_symbolic.verify.catalogue import Reference, tests
from bcs_symbolic.verify.compare import difference

_CLASSES, _VARIABLES = np.shape(paper.MEANS)
_RUNS, _BOOTSTRAP_RUNS = 20_000, 1_000


@cache
def _biases() -> tuple[list[sp.Indexed], Callable]:
    """Q2 - Q1 and Q3 - Q1 as a function of the common class size and of these array entries."""
    design = {p: _VARIABLES, n: _CLASSES * (n_k - 1)} | {size[a]: n_k for a in range(1, _CLASSES)}
    terms = sp.Tuple(*(CLASSES.written_out(bias(x), _CLASSES - 1) for x in ("apparent", "plugin")))
    terms = terms.xreplace(design)
    entries = sorted(terms.atoms(sp.Indexed), key=str)
    names = {entry: sp.Symbol(f"x{place}") for place, entry in enumerate(entries)}
    return entries, sp.lambdify([n_k, *names.values()], terms.xreplace(names), "math")


def corrections(class_size: int, d2: Floats) -> tuple[Floats, Floats]:
    """The estimated corrections of the last class, from estimated distances (runs, k, k)."""
    to_last = d2[:, :-1, -1]
    cov = (to_last[:, :, None] + to_last[:, None] - d2[:, :-1, :-1]) / 2
    _, *slopes = cdf_derivatives(to_last / 2, cov)
    arrays = {sigma: cov} | {F(order): slope for order, slope in enumerate(slopes, 1)}
    entries, formula = _biases()
    values = [
        np.moveaxis(arrays[x.base], 0, -1)[tuple(int(a) - 1 for a in x.indices)] for x in entries
    ]
    changes = np.zeros((2, *d2.shape[:2]))
    changes[..., -1] = formula(class_size, *values)
    return changes[0], changes[1]


@cache
def _rows(class_size: int) -> dict[str, ErrorRow]:
    """A bootstrap run costs a hundred refits, so that row has fewer runs of its own."""
    study = partial(estimator_study, means=paper.MEANS, sizes=[class_size] * _CLASSES, n_jobs=1)
    rows = study(leave_one_out=True, corrections=partial(corrections, class_size), runs=_RUNS).rows
    return study(bootstraps=paper.BOOTSTRAPS, runs=_BOOTSTRAP_RUNS).rows | rows


def _cell(class_size: int, name: str, column: str) -> Estimate:
    """What a study of the paper's length would find, with that study's error and ours."""
    row = _rows(class_size)[name]
    ours = getattr(row, column)[-1]
    if column == "replaced":
        # A share that we never saw may still be about one in our number of runs.
        scale, spread = paper.RUNS, sqrt(max(ours.mean * (1 - ours.mean), 1 / ours.runs))
    else:
        scale, spread = 1, (row.value_sd if column == "value" else row.squared_error_sd)[-1]
    error = hypot(ours.standard_error, spread / sqrt(paper.RUNS))
    return Estimate(scale * ours.mean, scale * error, ours.runs)


@tests("schervish/table-1")
def _table() -> Reference:
    return Reference({paper.label(*cell): _cell(*cell) for cell in paper.TABLE_1})


def _bias(class_size: int, name: str) -> Estimate:
    rows = _rows(class_size)
    return difference(rows[name].value[-1], rows["actual"].value[-1])


def _bias_size(class_size: int, name: str) -> Estimate:
    found = _bias(class_size, name)
    return Estimate(abs(found.mean), found.standard_error, found.runs)


def _mse(class_size: int, name: str) -> Estimate:
    return _rows(class_size)[name].mse[-1]


@tests("schervish/6-optimism")
def _optimism() -> Reference:
    return Reference({label: _bias(*estimate) for label, estimate in paper.ESTIMATES.items()})


def _changes(measure: Callable[[int, str], Estimate]) -> dict[str, Estimate]:
    """What the correction does to each estimate."""
    return {
        label: difference(measure(class_size, f"{name}_corrected"), measure(class_size, name))
        for label, (class_size, name) in paper.ESTIMATES.items()
    }


@tests("schervish/6-bias")
def _bias_changes() -> Reference:
    return Reference(_changes(_bias_size))


@tests("schervish/7-mse")
def _mse_change() -> Reference:
    largest = max(_changes(_mse).values(), key=lambda change: change.mean)
    return Reference({paper.WORST_CHANGE: largest})


def _place(class_size: int, name: str, order: str) -> int:
    """An estimator's place among the printed figures. Ties share the better place."""

    def score(row: str) -> Decimal:
        value, actual = (paper.TABLE_1[class_size, x, "value"] for x in (row, "actual"))
        mse = paper.TABLE_1[class_size, row, "mse"]
        return {"smallest bias": abs(value - actual), "smallest MSE": mse, "largest MSE": -mse}[
            order
        ]

    return 1 + sum(score(row) < score(name) for row in paper.ROWS if row != "actual")


@tests("schervish/6-ranking")
def _ranking() -> Reference:
    return Reference({label: _place(*ranking) for label, ranking in paper.RANKINGS.items()})
