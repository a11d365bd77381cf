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
from .sampler import errors_from_distances
from .scores import Score

TOLERANCE = 0.005

_COINCIDENT = "two class means coincide, so the Bayes rule has no boundary to expand about"
_MEAN = (
    "a mean rate could be off by more than 0.02: the samples are too small for these distances "
    "and variables, or two boundaries nearly coincide. bcs_symbolic.expected_error gives the "
    "actual error; order=1 gives the raw sum"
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
    if _coincident(design) or order is not None:
        return _COINCIDENT if _coincident(design) else overflow()
    return _VARIANCE if remainders.rates_hold(design, view_of(design))[0] else _MEAN


def rates(record: Any, first_order: Callable, *, order: Any, **arguments: Any) -> Any:
    order = checked_order(order, 1)

    def solve(design: BlockDesign) -> tuple:
        view = view_of(design)
        bayes, *slopes = _bayes_slopes(design, view, 0 if order == 0 else 4)
        terms = [0 * bayes] * 6
        if order != 0:
            terms = first_order(ARRAYS, *_constants(design, view), view.sigma, bayes, *slopes)
        fields = np.array([bayes, *(bayes + term for term in terms[:3]), *terms[3:]])
        if order is None:
            means, variances = remainders.rates_hold(design, view, fields)
            fields[1:4] = np.where(means, fields[1:4].clip(0, 1), np.nan)
            fields[4:] = np.where(variances, fields[4:], np.nan)
        return tuple(fields)

    return record(*evaluate(*_fixed_dimension(solve, partial(_excuse, order), arguments)))


def corrections(record: Any, formula: Callable, *, order: Any, **arguments: Any) -> Any:
    order = checked_order(order, 1)

    def solve(design: BlockDesign) -> tuple:
        view = view_of(design)
        _, *slopes = _bayes_slopes(design, view, 4)
        scale = order
        if order is None:
            scale = np.where(remainders.rates_hold(design, view)[0], 1, np.nan)
        return tuple(
            scale * x for x in formula(ARRAYS, *_constants(design, view), view.sigma, *slopes)
        )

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

    return guarded, overflow if order is not None else lambda *design: _MEAN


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


def _series(
    limit: Callable, correction: Callable, order: int | None, tolerance: float, design: BlockDesign
) -> Floats:
    """A partial sum or, without an order, the whole where it has plainly converged."""
    view, l = view_of(design), len(design.sizes) - 1
    blocks = _blocks(design, view)
    parts = (limit(ARRAYS, *_eye_and_ones(l), *block[:-1]) for block in blocks)
    shares = np.array([np.concatenate([limits[None], cov]) for limits, cov in parts])
    law = shares.sum(axis=0)
    rate, *slopes = _derivatives(law[0] - view.log_odds, law[1:], 0 if order == 0 else 4)
    term: Any = sum(correction(ARRAYS, l, *block, *slopes) for block in blocks if slopes)
    if order is not None:
        return 1 - rate - term
    d2 = np.einsum("ii...->i...", sum(block.sigma for block in blocks))
    holds = remainders.errors_hold(tolerance, design, view, d2, shares)
    return np.where(holds[:, None], (1 - rate - term).clip(0, 1), np.nan)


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
    solvers = [(partial(_series, limit, correction, order, tolerance), at_once)]
    if order is None and k == 2:
        solvers = [(partial(_two_classes, score, tolerance), at_once)]
    elif order is None:
        sampler = partial(errors_from_distances, tolerance), 1
        solvers = [*solvers, sampler] if k <= MAX_CLASSES else [sampler]
    return evaluate(Method(read, solvers=solvers), inputs, progress)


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
