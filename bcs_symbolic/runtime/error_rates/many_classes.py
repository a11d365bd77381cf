"""Drivers for the k-class formulas: they supply the arrays, and the derivatives of F."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ..designs import MAX_CLASSES, MOST_CLASSES, BlockDesign
from ..engine.arguments import as_floats, checked_order, checked_tolerance, numbers
from ..engine.broadcasting import take
from ..engine.evaluation import Method, Progress, evaluate, overflow
from ..engine.functions import ARRAYS, Floats, Functions, Real
from ..normal.derivatives import cdf_derivatives
from . import remainders, two_class, two_class_error
from .class_designs import View, classes, indices_first, indices_last, view_of
from .figures import ACTUAL_ERRORS, ERRORS_AND_BIASES, with_biases
from .measuring import with_remainder
from .scores import Score

TOLERANCE, MEAN_TOLERANCE = 0.005, 0.01  # of `epmc`, and of `rates` and `corrections`

_COINCIDENT = "two class means coincide, so the Bayes rule has no boundary to expand about"
_BIAS = (
    "a bias could be off by more than 0.02: the samples are too small for this distance and these "
    "variables. `corrections` measures it; order=1 gives the raw sum"
)
_VARIANCE = (
    "a variance could be off by more than 25%, though the means hold. order=1 gives the raw sum"
)
_SINGULAR = (
    "the means lie in fewer than k - 1 dimensions, so sigma has no inverse and the paper's basis "
    "does not exist; `rates` needs none"
)


def _derivatives(limits: Floats, cov: Floats, order: int) -> list[Floats]:
    return [
        indices_first(x) for x in cdf_derivatives(indices_last(limits), indices_last(cov), order)
    ]


def _coincident(design: BlockDesign) -> np.ndarray:
    d2 = design.blocks[0].signal
    return (d2 <= 1e-14 * d2.max(axis=(1, 2), keepdims=True)).sum(axis=(1, 2)) > d2.shape[1]


def _bayes_slopes(design: BlockDesign, view: View, order: int) -> list[Floats]:
    """F and its derivatives at the Bayes rule."""
    sigma = np.where(_coincident(design)[:, None], np.nan, view.sigma)
    return _derivatives(np.einsum("ii...->i...", sigma) / 2 - view.log_odds, sigma, order)


def _constants(design: BlockDesign, view: View) -> tuple[Floats, ...]:
    """p, the pooled degrees of freedom n, and the sizes, as the fixed-p formulas take them."""
    return (
        design.blocks[0].n_variables[:, None],
        design.pooled_df[:, None],
        view.own_size,
        view.size_reciprocal,
    )


def _eye_and_ones(l: int) -> tuple[Floats, Floats]:
    return np.eye(l)[..., None, None], np.ones((l, 1, 1))


def _fixed_dimension(solver: Callable, excuse: Callable, arguments: dict[str, Any]) -> tuple:
    read, inputs, _, at_once = classes("d2", MAX_CLASSES, **arguments)
    return Method(read, solvers=[(solver, at_once)], excuse=excuse), inputs


def _excuse(order: int | None, design: BlockDesign) -> str:
    if _coincident(design):
        return _COINCIDENT
    return _VARIANCE if order is None else overflow()


def _raw_rates(first_order: Callable, order: int, design: BlockDesign, view: View) -> Floats:
    """The fields of `rates` as partial sums."""
    bayes, *slopes = _bayes_slopes(design, view, 4 if order else 0)
    terms = [0 * bayes] * 6
    if order:
        terms = first_order(ARRAYS, *_constants(design, view), view.sigma, bayes, *slopes)
    return np.array([bayes, *(bayes + term for term in terms[:3]), *terms[3:]])


def _measured_means(series: Floats, design: BlockDesign) -> Floats:
    """The actual, apparent and plug-in rates, (3, designs, k), from their series."""
    errors = with_biases(1 - series)
    for row in range(len(design.pooled_df)):
        one = take(design, row)
        errors[:, row] = with_remainder(errors[:, row], one, MEAN_TOLERANCE, ERRORS_AND_BIASES)
    return (1 - errors[:3]).clip(0, 1)


def rates(record: Any, first_order: Callable, *, order: Any, **arguments: Any) -> Any:
    order = checked_order(order, 1)

    def solve(design: BlockDesign) -> tuple:
        view = view_of(design)
        fields = _raw_rates(first_order, 1 if order is None else order, design, view)
        if order is None:
            means = _measured_means(fields[1:4], design)
            holds = remainders.variances_hold(design, view, fields, means)
            fields[1:4], fields[4:] = means, np.where(holds, fields[4:], np.nan)
        return tuple(fields)

    return record(*evaluate(*_fixed_dimension(solve, partial(_excuse, order), arguments)))


def corrections(
    record: Any, formula: Callable, first_order: Callable, *, order: Any, **arguments: Any
) -> Any:
    order = checked_order(order, 1)

    def solve(design: BlockDesign) -> tuple:
        view = view_of(design)
        if order is None:
            series = _raw_rates(first_order, 1, design, view)[1:4]
            actual, *estimates = _measured_means(series, design)
            return tuple(estimate - actual for estimate in estimates)
        _, *slopes = _bayes_slopes(design, view, 4)
        biases = formula(ARRAYS, *_constants(design, view), view.sigma, *slopes)
        return tuple(order * bias for bias in biases)

    return record(*evaluate(*_fixed_dimension(solve, partial(_excuse, order), arguments)))


def two_class_corrections(record: Any, formula: Callable, *, order: Any, **arguments: Any) -> Any:
    order = checked_order(order, 1)
    return two_class.fixed_dimension_formula(record, *_guarded(formula, order), **arguments)


@cache
def _guarded(formula: Callable, order: int | None) -> tuple[Callable, Callable]:
    """The formula, and the excuse for its NaN."""

    def guarded(xp: Functions, m: Real, n1: Real, n2: Real, length: Real, log_odds: Real) -> tuple:
        scale = order
        if order is None:
            holds = remainders.two_means_hold(xp, m, n1, n2, length * length, log_odds)
            scale = xp.where(holds, 1.0, xp.nan)
        return tuple(scale * x for x in formula(xp, m, n1, n2, length, log_odds))

    return guarded, overflow if order is not None else lambda *design: _BIAS


def expansion(record: Any, formula: Callable, **arguments: Any) -> Any:
    def solve(design: BlockDesign) -> tuple:
        l = len(design.sizes) - 1
        view = view_of(design, slice(l, None))
        eigenvalues, vectors = np.linalg.eigh(indices_last(view.sigma))
        singular = eigenvalues[:, :, 0] <= 1e-10 * eigenvalues[:, :, -1]
        inverse = indices_first(vectors / eigenvalues[..., None, :] @ vectors.mT)
        arrays = *_eye_and_ones(l), view.sigma, inverse, *_bayes_slopes(design, view, 4)
        results = formula(ARRAYS, l, *_constants(design, view), *arrays)
        return tuple(indices_last(np.where(singular, np.nan, x))[:, 0] for x in results)

    return record(*evaluate(*_fixed_dimension(solve, lambda design: _SINGULAR, arguments)))


def _contrast_signal(means: Floats, view: View) -> tuple[Floats, Floats]:
    """tr(A B') and tr(A B' C D'), for differences of class means as contrasts x variables."""
    count, k, contrasts, variables = means.shape
    l, side = k - 1, min(contrasts, variables)
    sigma, gram = np.zeros((l, l, count, k)), np.zeros((l, l, l, l, count, k))
    if not side:
        return sigma, gram
    means = means if side == contrasts else means.mT
    # Class by class, and with the long axis summed first, no array outgrows the input by much.
    for own, others in enumerate(view.others.T):
        shifts = means[:, others] - means[:, own, None]
        products = shifts[:, :, None] @ shifts[:, None].mT
        sigma[..., own] = products.trace(axis1=3, axis2=4).transpose(1, 2, 0)
        rows, columns = (x.reshape(count, l * l, side * side) for x in (products, products.mT))
        traces = (rows @ columns.mT).reshape(count, l, l, l, l)
        gram[..., own] = np.einsum("nabcd->abcdn" if side == contrasts else "nbcda->abcdn", traces)
    return sigma, gram


class _BlockTerms(NamedTuple):
    """One block's arguments of the generated correction. The limit takes all but the last."""

    m: Floats
    r: Real
    q: Floats
    own_size: Floats
    size_reciprocal: Floats
    sigma: Floats
    gram: Floats  # with four indices


def _blocks(design: BlockDesign, view: View) -> list[_BlockTerms]:
    """The mean block, and the contrasts if any design has them."""
    m, r, contrast_means = design.blocks[1]
    m, r, total = m[:, None], r[:, None], (design.pooled_df + len(design.sizes))[:, None]
    sizes = view.own_size, view.size_reciprocal
    gram = view.sigma[:, :, None, None] * view.sigma
    blocks = [_BlockTerms(m, 1.0, total - m, *sizes, view.sigma, gram)]
    if r.any():
        signal = _contrast_signal(contrast_means, view)
        blocks.append(_BlockTerms(m, r, r * total - m, *sizes, *signal))
    return blocks


def _series(limit: Callable, correction: Callable, order: int, design: BlockDesign) -> Floats:
    view, l = view_of(design), len(design.sizes) - 1
    blocks = _blocks(design, view)
    parts = [limit(ARRAYS, *_eye_and_ones(l), *block[:-1]) for block in blocks]
    limits, cov = (np.sum(shares, axis=0) for shares in zip(*parts, strict=True))
    rate, *slopes = _derivatives(limits - view.log_odds, cov, 4 if order else 0)
    return 1 - rate - sum(correction(ARRAYS, l, *block, *slopes) for block in blocks if slopes)


def _measured_errors(series: Callable, tolerance: float, design: BlockDesign) -> Floats:
    shape = len(design.pooled_df), len(design.sizes)
    errors = series(design) if shape[1] <= MAX_CLASSES else np.full(shape, np.nan)
    for row, first in enumerate(errors):
        errors[row] = with_remainder(first[None], take(design, row), tolerance, ACTUAL_ERRORS)[0]
    return errors.clip(0, 1)


def _two_classes(score: Score, tolerance: float, design: BlockDesign) -> Floats:
    """The rarer class goes first, because the other's prior may have been rounded to 1."""
    alone = len(design.pooled_df) == 1  # and so quicker on floats
    sizes, priors, ((m, _, d2), (_, r, means)) = take(design, 0) if alone else design
    swap, shift = priors[1] < priors[0], means[..., 0, :, :] - means[..., 1, :, :]
    n1, n2 = np.where(swap, sizes[::-1], sizes)
    if min(shift.shape[-2:]) > 1:
        spectrum = np.linalg.svd(shift, compute_uv=False) ** 2
    else:
        spectrum = (shift**2).sum(axis=(-2, -1))[..., None]
    errors = partial(
        two_class_error.epmc, score, two_class.with_sites, order=None, tolerance=tolerance,
        progress=None, n_variables=m, n_sites=r + 1, n1=n1, n2=n2, d2_mean=d2[..., 0, 1][()],
        d2_contrast=None, contrast_spectrum=spectrum, prior1=np.minimum(*priors) / sum(priors),
    )  # fmt: skip
    first = np.where(swap, 2, 1)[()]  # the population that the first class has become
    return np.column_stack([errors(population=first), errors(population=3 - first)])


def epmc(
    limit: Callable,
    correction: Callable,
    score: Score,
    *,
    order: Any,
    tolerance: Any,
    progress: Progress | None,
    **arguments: Any,
) -> Floats:
    tolerance = checked_tolerance(tolerance, order, TOLERANCE)
    order, most = checked_order(order, 1), MOST_CLASSES if order is None else MAX_CLASSES
    read, inputs, k, at_once = classes("d2_mean", most, **arguments)
    series = partial(_series, limit, correction, 1 if order is None else order)
    if order is not None:
        solver = series, at_once
    elif k == 2:
        solver = partial(_two_classes, score, tolerance), at_once
    else:
        solver = partial(_measured_errors, series, tolerance), 1
    return evaluate(Method(read, solvers=[solver]), inputs, progress)


def normal_cdf(limits: Any, cov: Any, order: Any) -> Any:
    limits, cov = as_floats(numbers("limits", limits)), as_floats(numbers("cov", cov))
    if limits.ndim < 1 or cov.shape[-2:] != limits.shape[-1:] * 2:
        shapes = f"{limits.shape} and {cov.shape}"
        raise ValueError(f"limits and cov must have shapes (..., l) and (..., l, l), got {shapes}")
    if not 1 <= cov.shape[-1] < MAX_CLASSES:
        raise ValueError(f"cov must have 1 to {MAX_CLASSES - 1} dimensions, got {cov.shape[-1]}")
    known = cov[~np.isnan(cov).any(axis=(-2, -1))]
    variances = known.diagonal(0, 1, 2)
    if np.isinf(known).any() or (variances <= 0).any():
        raise ValueError("cov must be finite, with positive variances")
    correlation = known / np.sqrt(variances[:, None] * variances[..., None])
    if (abs(correlation - correlation.mT) > 1e-9).any():
        raise ValueError("cov must be symmetric")
    if (np.linalg.eigvalsh(correlation) < -1e-9).any():
        raise ValueError("cov must be positive semidefinite")
    if (order := checked_order(order, 4)) is None:
        return cdf_derivatives(limits, cov, 0)[0][()]
    return cdf_derivatives(limits, cov, order)
