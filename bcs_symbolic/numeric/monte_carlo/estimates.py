"""`monte_carlo`: from an expression and values to an estimate with its standard error."""

import warnings
from collections.abc import Mapping
from functools import partial, reduce
from math import isqrt
from operator import add
from typing import Any, Literal

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from bcs_symbolic.calculus.inputs import as_expression
from bcs_symbolic.calculus.laws import RandomMatrix
from bcs_symbolic.runtime.engine.arguments import whole_number
from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.simulate import Estimate
from bcs_symbolic.simulate.runner import Progress, Runner

from .program import Program
from .reader import node_of
from .summary import Summary, check_finite
from .values import matched

# Functions that are flat in places, so that runs can agree although the value is random.
_STEPS = (sp.Piecewise, sp.Heaviside, sp.Max, sp.Min, sp.sign, sp.floor, sp.ceiling)


def monte_carlo(
    x: Any,
    values: Mapping | None = None,
    *,
    runs: int = 100_000,
    seed: int = 0,
    statistic: Literal["mean", "variance"] = "mean",
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Estimate:
    """Simulate the mean of an expression in `Wishart` and `Normal`, or a relation's probability.

    Parameters
    ----------
    x
        A scalar, a matrix (the estimate then holds arrays), or a relation.
    values
        Numbers for the symbols and arrays for the matrix symbols, by symbol or by name.
    statistic
        "variance" estimates the variance of `x`, entry by entry, in place of its mean.
    runs, seed, n_jobs, progress
        As in `bcs_symbolic.simulate`. The result does not depend on `n_jobs`.

    The standard error is infinite, with a warning, where the runs cannot measure it.
    """
    if statistic not in ("mean", "variance"):
        raise ValueError(f"statistic must be 'mean' or 'variance', got {statistic!r}")
    runs, x = whole_number("runs", runs, 2, 1e10), _expression(x)
    given = matched(x, {} if values is None else values)
    try:
        with np.errstate(all="ignore"):
            result = node_of(x, given)
        if result.random:
            program = Program(result)
            runner = Runner(program, program.width, seed, n_jobs, progress)
            mean, error = _simulate(x, runner, runs, statistic == "variance")
        else:
            check_finite(result.value)
            error = np.zeros(result.shape)
            mean = result.value if statistic == "mean" else error.copy()
    except np.linalg.LinAlgError as cause:
        raise ValueError(f"a matrix in the expression is singular or undefined: {cause}") from None
    estimate = Estimate(mean.reshape(result.shape), error.reshape(result.shape), runs)
    return estimate[0, 0] if result.shape == (1, 1) else estimate


def _expression(x: Any) -> sp.Basic:
    try:
        x = as_expression(x)
    except ValueError:
        pass
    else:
        if isinstance(x, sp.Expr | Boolean):
            return x
    raise ValueError(f"x must be a SymPy expression, matrix or relation, got {x!r}")


def _simulate(x: sp.Basic, runner: Runner, runs: int, variance: bool) -> tuple[Floats, Floats]:
    event = isinstance(x, Boolean) and not isinstance(x, sp.Expr)
    # Measured from a typical value, a large mean neither hides the tail nor cancels the variance.
    first = runner.pilot(9)
    check_finite(first)
    centre = np.zeros(1) if event else np.median(first, axis=1)
    summarise = partial(Summary.of, centre, variance, 1 if event else min(isqrt(runs), 1000))
    summary = reduce(add, runner.summarised(runs, summarise))
    moments = summary.moments
    estimate = moments.covariance(0, 0, 1) if variance else moments.estimate()[:, 0]
    mean, error = estimate.mean + (0 if variance else centre), estimate.standard_error
    if event:
        # Two further runs on each side (Agresti and Coull) give an event never seen an error too.
        share = (moments.mean[:, 0] * runs + 2) / (runs + 4)
        floor = np.sqrt(share * (1 - share) / runs)
        return mean, np.maximum(error, floor * np.abs(1 - 2 * share)) if variance else floor
    entries = x if isinstance(x, sp.MatrixBase) and len(x) == len(mean) else [x]
    stepped = [any(step.has(RandomMatrix) for step in e.atoms(*_STEPS)) for e in entries]
    for doubtful, reason in (
        (
            summary.heavy(),
            f"a few runs outweigh the rest, as when the {'variance' if variance else 'mean'} "
            "does not exist or its estimate has infinite variance",
        ),
        ((error == 0) & stepped, "every run gave the same value, so rare ones may be missing"),
    ):
        if doubtful.any():
            warnings.warn(f"the standard error is infinite: {reason}", stacklevel=3)
            error = np.where(doubtful, np.inf, error)
    return mean, error
