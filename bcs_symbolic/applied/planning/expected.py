"""The expected error of a design, from the evaluators."""

import warnings
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from bcs_evaluators import MAX_CLASSES, ExpansionWarning, multiclass, two_level
from bcs_symbolic.applied.planning.design import (
    Design,
    HasDesign,
    checked_design,
    squared_distances,
)
from bcs_symbolic.applied.planning.work import working
from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.simulate import class_errors
from bcs_symbolic.simulate.signals import spectrum

METHODS = ("auto", "series", "simulate")
ACCURACY = 0.001

_LEAST_RUNS = 2**14  # training sets rare enough to be absent cannot move an error by ACCURACY


@dataclass(frozen=True, eq=False)
class ExpectedError:
    """Misclassification rates, averaged over training sets, and for two classes the mean `auc`.

    `overall` weights `per_class` by the priors. `uncertainty` bounds the numerical error of them
    all. `method` is "series", "integral" (of the two-class score's law) or "simulate".
    """

    per_class: Floats
    overall: float
    uncertainty: float
    method: str
    auc: float | None = None


def expected_error(
    design: Design | HasDesign,
    rule: str = "free",
    method: str = "auto",
    *,
    n_jobs: int | None = None,
) -> ExpectedError:
    """The error to expect of a rule trained on this design, within 0.001.

    `rule` is "free" (the BCS rule), "constant" (LDA on subject means) or "flat" (LDA on all of a
    subject's values). `method="series"` raises ValueError where the series could miss by more.
    The result is the same on every call, and for every `n_jobs`.
    """
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, got {method!r}")
    design = checked_design(design).under(rule)
    sizes, two, bound = np.array(design.sizes), design.n_classes == 2, tolerance(design)
    with working(n_jobs) as work:
        if method == "simulate":
            aim = 1e-4 if two else 2e-4
            found = class_errors(**asdict(design), tolerance=aim, least_runs=_LEAST_RUNS, **work)
            values = found.mean[:-1].clip(0, 1)
            bound = float(3.5 * found.standard_error.max() + 2 / found.runs)
        else:
            series = partial_sum(design, sizes)
            if method == "series" and np.isnan(series).any():
                raise _untrusted(design)
            values = errors(design, sizes, tolerance=bound, progress=work["progress"])
            if abs(series - values).max() < 1e-12:  # so the evaluator's own test is the only one
                method = "series"
            elif method == "auto":
                method = "integral" if two else "simulate"
            else:
                values, bound = series, _measured_bound(design, sizes, series)
    auc = float(two_level.auc(**_pair(design), n1=sizes[0], n2=sizes[1])) if two else None
    return ExpectedError(values, float(values @ design.priors), bound, method, auc)


def tolerance(design: Design) -> float:
    return 5e-4 if design.n_classes == 2 else ACCURACY


def errors(design: Design, sizes: Floats, progress: Any = None, **accuracy: Any) -> Floats:
    """The free rule's class errors at sizes (k,) or (points, k), to a `tolerance` or `order`."""
    if design.n_classes > 2:
        return multiclass.epmc(
            n_variables=design.n_variables,
            n_sites=design.n_sites,
            sizes=sizes,
            d2_mean=squared_distances(design.mean_signal),
            contrast_means=design.contrast_signal,
            priors=design.priors,
            progress=progress,
            **accuracy,
        )
    # The rarer class goes first, since the other's prior can round to 1.
    way = 1 if design.priors[0] <= design.priors[1] else -1
    (n1, n2), prior1 = sizes.T[::way], min(design.priors)
    # One design takes milliseconds, and would leave its fast path to report progress.
    accuracy["progress"] = progress if sizes.ndim > 1 else None
    epmc = partial(two_level.epmc, **_pair(design), n1=n1, n2=n2, prior1=prior1, **accuracy)
    first = epmc(population=1)
    other = first if prior1 == 0.5 and (n1 == n2).all() else epmc(population=2)
    return np.array([first, other][::way]).T


def _pair(design: Design) -> dict[str, Any]:
    return {
        "n_variables": design.n_variables,
        "n_sites": design.n_sites,
        "d2_mean": (design.mean_signal[1] ** 2).sum(),
        "contrast_spectrum": spectrum(design.contrast_signal[1]),
    }


def partial_sum(design: Design, sizes: Floats) -> Floats:
    if design.n_classes > MAX_CLASSES:
        return np.full(len(sizes), np.nan)
    with warnings.catch_warnings(action="ignore", category=ExpansionWarning):
        return errors(design, sizes, order=3 if design.n_classes == 2 else 1).clip(0, 1)


def _measured_bound(design: Design, sizes: Floats, series: Floats) -> float:
    """The miss of a series that has not plainly converged, if that is within ACCURACY."""
    close = tolerance(design) / 2
    bound = float(abs(series - errors(design, sizes, tolerance=close)).max()) + close
    if not bound <= ACCURACY:
        raise _untrusted(design)
    return bound


def _untrusted(design: Design) -> ValueError:
    return ValueError(
        f'the series cannot be trusted to {ACCURACY} on {design}; method "auto" answers it'
    )
