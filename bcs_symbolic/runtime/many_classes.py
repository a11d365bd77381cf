"""Drivers for the k-class formulas: they supply the arrays, and the derivatives of F."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import trust
from .arguments import as_floats, checked_order, numbers
from .class_designs import (
    MAX_CLASSES,
    Designs,
    Frames,
    frames,
    indices_first,
    indices_last,
    over_designs,
    read,
)
from .functions import ARRAYS
from .normal_cdf import Floats
from .normal_derivatives import cdf_derivatives

_COINCIDENT = (
    "two class means coincide, so the Bayes rule has no boundary to expand about. "
    "bcs_symbolic.expected_error simulates the actual error"
)
_SINGULAR = (
    "the means lie in fewer than k - 1 dimensions, so sigma has no inverse and the paper's basis "
    "does not exist; `rates` needs none"
)


def _derivatives(limits: Floats, cov: Floats, order: int) -> list[Floats]:
    return [
        indices_first(x) for x in cdf_derivatives(indices_last(limits), indices_last(cov), order)
    ]


def _coincident(designs: Designs) -> np.ndarray:
    k = designs.d2.shape[1]
    tiny = designs.d2 <= 1e-14 * designs.d2.max(axis=(1, 2), keepdims=True)
    return tiny.sum(axis=(1, 2)) > k


def _bayes_slopes(designs: Designs, view: Frames, order: int) -> list[Floats]:
    """F and its derivatives at the Bayes rule."""
    sigma = np.where(_coincident(designs)[:, None], np.nan, view.sigma)
    return _derivatives(np.einsum("ii...->i...", sigma) / 2 - view.log_odds, sigma, order)


def _constants(designs: Designs, view: Frames) -> tuple[Floats, ...]:
    """p, the pooled degrees of freedom n, and the sizes, as the fixed-p formulas take them."""
    return designs.n_variables[:, None], designs.pooled_df, view.own_size, view.size_reciprocal


def _eye_and_ones(l: int) -> tuple[Floats, Floats]:
    return np.eye(l)[..., None, None], np.ones((l, 1, 1))


def rates(record: Any, first_order: Callable, *, order: Any, **design: Any) -> Any:
    order = None if order is None else checked_order(order, 1)

    def compute(designs: Designs) -> tuple[Sequence[Floats], np.ndarray]:
        view = frames(designs)
        bayes, *slopes = _bayes_slopes(designs, view, 0 if order == 0 else 4)
        terms = [0 * bayes] * 6
        if order != 0:
            terms = first_order(ARRAYS, *_constants(designs, view), view.sigma, bayes, *slopes)
        means, variances = np.array(terms[:3]) + bayes, np.array(terms[3:])
        doubts = _coincident(designs).astype(int)
        if order is None:
            found = trust.rate_doubts(designs, view, [bayes, *slopes], np.array(terms))
            doubts = np.where(doubts, doubts, found + (found > 0))
            kept = np.where(doubts, np.nan, 1.0)[:, None]
            means, variances = kept * means.clip(0, 1), kept * variances.clip(0, 0.25)
        return [bayes, *means, *variances], doubts

    return record(*over_designs(read(**design), compute, [_COINCIDENT, *trust.DOUBTS]))


def corrections(record: Any, formula: Callable, **design: Any) -> Any:
    def compute(designs: Designs) -> tuple[Sequence[Floats], np.ndarray]:
        view = frames(designs)
        _, *slopes = _bayes_slopes(designs, view, 4)
        biases = formula(ARRAYS, *_constants(designs, view), view.sigma, *slopes)
        return biases, _coincident(designs)

    return record(*over_designs(read(**design), compute, [_COINCIDENT]))


def expansion(record: Any, formula: Callable, **design: Any) -> Any:
    def compute(designs: Designs) -> tuple[Sequence[Floats], np.ndarray]:
        l = designs.sizes.shape[1] - 1
        view = frames(designs, slice(l, None))
        eigenvalues, vectors = np.linalg.eigh(indices_last(view.sigma))
        singular = eigenvalues[:, 0, 0] <= 1e-10 * eigenvalues[:, 0, -1]
        inverse = indices_first(vectors / eigenvalues[..., None, :] @ vectors.mT)
        arrays = *_eye_and_ones(l), view.sigma, inverse, *_bayes_slopes(designs, view, 4)
        results = formula(ARRAYS, l, *_constants(designs, view), *arrays)
        kept = np.where(singular, np.nan, 1.0)[:, None]
        return [indices_last(x * kept)[:, 0] for x in results], singular

    return record(*over_designs(read(**design), compute, [_SINGULAR]))


def _contrast_signal(designs: Designs, view: Frames) -> tuple[Floats, Floats]:
    """tr(A B') and tr(A B' C D'), for differences of class means as contrasts x variables."""
    count, k, contrasts, variables = designs.contrast_means.shape
    l, side = k - 1, min(contrasts, variables)
    sigma, gram = np.zeros((l, l, count, k)), np.zeros((l, l, l, l, count, k))
    if not side:
        return sigma, gram
    means = designs.contrast_means if side == contrasts else designs.contrast_means.mT
    # Class by class, and with the long axis summed first, no array outgrows the input by much.
    for own, others in enumerate(view.others.T):
        shifts = means[:, others] - means[:, own, None]
        products = shifts[:, :, None] @ shifts[:, None].mT
        sigma[..., own] = products.trace(axis1=3, axis2=4).transpose(1, 2, 0)
        rows, columns = (x.reshape(count, l * l, side * side) for x in (products, products.mT))
        traces = (rows @ columns.mT).reshape(count, l, l, l, l)
        gram[..., own] = np.einsum("nabcd->abcdn" if side == contrasts else "nbcda->abcdn", traces)
    return sigma, gram


def _blocks(designs: Designs, view: Frames) -> list[tuple]:
    """For the mean block and the contrasts: m, r, q, the sizes, sigma and the four-index gram."""
    m, total = designs.n_variables[:, None], designs.sizes.sum(axis=1)[:, None]
    sizes = view.own_size, view.size_reciprocal
    blocks: list[tuple] = [
        (m, 1.0, total - m, *sizes, view.sigma, view.sigma[:, :, None, None] * view.sigma)
    ]
    if (designs.n_sites > 1).any():
        r = designs.n_sites[:, None] - 1
        blocks.append((m, r, r * total - m, *sizes, *_contrast_signal(designs, view)))
    return blocks


def epmc(
    limit: Callable, correction: Callable, *, d2_mean: Any, order: Any, **design: Any
) -> Floats:
    order = None if order is None else checked_order(order, 1)

    def compute(designs: Designs) -> tuple[Sequence[Floats], np.ndarray]:
        view, l = frames(designs), designs.sizes.shape[1] - 1
        blocks = _blocks(designs, view)
        shares = [limit(ARRAYS, *_eye_and_ones(l), *block[:-1]) for block in blocks]
        limits, cov = (np.sum(share, axis=0) for share in zip(*shares, strict=True))
        limits = limits - view.log_odds
        rate, *slopes = _derivatives(limits, cov, 0 if order == 0 else 4)
        term = np.sum([correction(ARRAYS, l, *b, *slopes) for b in blocks if slopes], axis=0)
        error, doubts = 1 - rate - term, np.zeros(len(rate), int)
        if order is None:
            sigma = np.sum([block[-2] for block in blocks], axis=0)
            doubts = trust.error_doubts(designs, view, sigma, shares[0], limits, cov, term)
            error = np.where(doubts[:, None], np.nan, error.clip(0, 1))
        return [error], doubts

    batch = read(d2_mean, **design, d2_name="d2_mean")
    return over_designs(batch, compute, trust.DOUBTS)[0]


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
    if order is None:
        return cdf_derivatives(limits, cov, 0)[0][()]
    return cdf_derivatives(limits, cov, checked_order(order, 4))
