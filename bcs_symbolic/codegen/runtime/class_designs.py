"""Designs with k classes: reading them, refusing impossible ones, and each class's view."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .arguments import ExpansionWarning, as_floats, at_index, numbers
from .normal_cdf import Floats

MAX_CLASSES = 8

_ROUNDING = 1e-6  # relative slack for distances and priors that were typed to six digits
_ENTRIES = 2**19  # of the largest array in one pass


class Designs(NamedTuple):
    """A flat batch of designs. Those with a missing entry are left out."""

    d2: Floats  # (designs, k, k)
    sizes: Floats  # (designs, k)
    priors: Floats  # (designs, k)
    n_variables: Floats  # (designs,)
    n_sites: Floats  # (designs,)
    contrast_means: Floats  # (designs, k, contrasts, variables)

    def take(self, index: Any) -> "Designs":
        return Designs(*(array[index] for array in self))


class Batch(NamedTuple):
    """Designs, and where they lie among the caller's."""

    designs: Designs
    places: np.ndarray
    shape: tuple[int, ...]

    def where(self, number: Any) -> str:
        return at_index(np.unravel_index(self.places[number], self.shape))

    def refuse(self, bad: np.ndarray, message: str) -> None:
        """Raise for the first bad design, whose fields fill the message's braces."""
        if bad.any():
            number = np.unravel_index(np.argmax(bad), bad.shape)[0]
            text = message.format(**self.designs.take(number)._asdict())
            raise ValueError(text + self.where(number))


def read(
    d2: Any,
    sizes: Any,
    n_variables: Any,
    priors: Any,
    n_sites: Any = 1,
    contrast_means: Any = None,
    d2_name: str = "d2",
) -> Batch:
    d2 = as_floats(numbers(d2_name, d2))
    if d2.ndim < 2 or d2.shape[-1] != d2.shape[-2] or d2.shape[-1] < 2:
        raise ValueError(f"{d2_name} must have shape (..., k, k) with k >= 2, got {d2.shape}")
    k = d2.shape[-1]
    if k > MAX_CLASSES:
        raise ValueError(f"{d2_name} has {k} classes, and at most {MAX_CLASSES} are supported")
    given = {
        d2_name: (d2, 2),
        "sizes": (sizes, 1),
        "priors": (np.full(k, 1 / k) if priors is None else priors, 1),
        "n_variables": (n_variables, 0),
        "n_sites": (n_sites, 0),
        "contrast_means": (np.empty((k, 0, 0)) if contrast_means is None else contrast_means, 3),
    }
    arrays, leading = [], {}
    for name, (value, own_axes) in given.items():
        array = as_floats(numbers(name, value))
        if own_axes and (array.ndim < own_axes or array.shape[-own_axes] != k):
            axes = ", ".join(["...", str(k), *["contrasts", "variables"] * (own_axes == 3)])
            raise ValueError(f"{name} must have shape ({axes}) for {k} classes, got {array.shape}")
        arrays.append((array, array.shape[array.ndim - own_axes :]))
        leading[name] = array.shape[: array.ndim - own_axes]
    try:
        shape = np.broadcast_shapes(*leading.values())
    except ValueError:
        raise ValueError(f"the arguments' leading axes do not broadcast: {leading}") from None
    count = math.prod(shape)
    designs = Designs(*(np.broadcast_to(x, shape + own).reshape(count, *own) for x, own in arrays))
    present = np.ones(count, bool)
    for (array, own), flat in zip(arrays, designs, strict=True):
        if np.isnan(array).any():
            present &= ~np.isnan(flat).any(axis=tuple(range(1, len(own) + 1)))
    batch = Batch(designs if present.all() else designs.take(present), present.nonzero()[0], shape)
    _check_counts(batch)
    return batch._replace(designs=batch.designs._replace(d2=_checked_distances(batch, d2_name)))


def _check_counts(batch: Batch) -> None:
    _, sizes, priors, n_variables, n_sites, contrast_means = batch.designs
    for name, counts in ("sizes", sizes), ("n_variables", n_variables), ("n_sites", n_sites):
        bad = (counts < 1) | (counts > 2**53) | (np.floor(counts) != counts)
        batch.refuse(bad, f"{name} must be whole and at least 1, got {{{name}}}")
    batch.refuse(
        ~(priors > 0).all(axis=1) | ~(abs(priors.sum(axis=1) - 1) <= priors.shape[1] * _ROUNDING),
        "priors must be positive and sum to 1, got {priors}",
    )
    batch.refuse(
        sizes.sum(axis=1) - sizes.shape[1] < n_variables,
        (
            "n_variables must be at most sum(sizes) - k, or the covariance estimate is "
            "singular; got n_variables = {n_variables:.0f} with sizes {sizes}"
        ),
    )
    if contrast_means.size:
        batch.refuse(np.isinf(contrast_means), "contrast_means must be finite")
        batch.refuse(
            (contrast_means.shape[2] > n_sites - 1) | (contrast_means.shape[3] > n_variables),
            "contrast_means may have at most n_sites - 1 contrasts and n_variables variables, "
            f"got shape {contrast_means.shape[1:]}",
        )


def _checked_distances(batch: Batch, name: str) -> Floats:
    """The distances, less any rounding that would make them impossible."""
    d2, n_variables = batch.designs.d2, batch.designs.n_variables
    batch.refuse((d2 < 0) | np.isinf(d2), f"{name} must be finite and not negative")
    slack = _ROUNDING * d2.max(axis=(1, 2), initial=0)[:, None]
    batch.refuse(d2.diagonal(0, 1, 2) > slack, f"{name} must have zeros on its diagonal")
    batch.refuse(abs(d2 - d2.mT) > slack[..., None], f"{name} must be symmetric")
    d2 = (d2 + d2.mT) / 2 * (1 - np.eye(d2.shape[1]))
    if d2.shape[1] == 2:
        return d2
    gram = (d2[:, :-1, -1:] + d2[:, -1:, :-1] - d2[:, :-1, :-1]) / 2
    eigenvalues = np.linalg.eigvalsh(gram)[:, ::-1]
    slack = slack * d2.shape[1]
    batch.refuse(
        eigenvalues < -slack,
        f"{name} holds squared distances that no set of means can have: they break the triangle "
        "inequality, or are not Euclidean",
    )
    excess = (np.arange(gram.shape[1]) >= n_variables[:, None]) | (eigenvalues < 0)
    batch.refuse(
        excess & (eigenvalues > slack),
        (
            f"{name} holds squared distances that no set of means can have in "
            "n_variables = {n_variables:.0f} dimensions"
        ),
    )
    rounded = (excess & (abs(eigenvalues) > 1e-8 * slack)).any(axis=1)
    if rounded.any():
        vectors = np.linalg.eigh(gram[rounded])[1][..., ::-1]
        points = vectors * np.sqrt(np.where(excess, 0, eigenvalues)[rounded, None])
        points = np.pad(points, [(0, 0), (0, 1), (0, 0)])
        d2[rounded] = ((points[:, :, None] - points[:, None]) ** 2).sum(axis=-1)
    return d2


class Frames(NamedTuple):
    """Each design seen from each class. Indices lead, and (designs, classes) are the last axes."""

    others: np.ndarray  # (l, classes): the other classes of each
    sigma: Floats  # (l, l, ...)
    log_odds: Floats  # (l, ...): the other class's prior over its own
    size_reciprocal: Floats  # (l, ...)
    own_size: Floats


def frames(designs: Designs, classes: Sequence[int]) -> Frames:
    k = designs.sizes.shape[1]
    own = np.array(classes)
    others = np.array([[other for other in range(k) if other != c] for c in classes]).T
    rows = np.arange(len(designs.d2))[:, None]
    i, j = others[:, None, None], others[None, :, None]
    d2, index = designs.d2, others[:, None]
    return Frames(
        others,
        (d2[rows, i, own] + d2[rows, j, own] - d2[rows, i, j]) / 2,
        np.log(designs.priors[rows, index] / designs.priors[rows, own]),
        1 / designs.sizes[rows, index],
        designs.sizes[rows, own],
    )


def indices_last(array: Floats) -> Floats:
    """Move the two batch axes from the end to the front."""
    return array.transpose(-2, -1, *range(array.ndim - 2))


def indices_first(array: Floats) -> Floats:
    return np.ascontiguousarray(array.transpose(*range(2, array.ndim), 0, 1))


def _passes(batch: Batch) -> Iterator[slice]:
    count, k = batch.designs.sizes.shape
    step = max(1, min(_ENTRIES // (k * (k - 1) ** 4), 2**13))
    return (slice(start, start + step) for start in range(0, max(count, 1), step))


def over_designs(batch: Batch, compute: Callable, causes: Sequence[str]) -> list[Floats]:
    """Gather the arrays from `compute(designs)` in the caller's shape.

    It also returns, for each design, 0 or the number from 1 of the cause of its NaNs.
    """
    outputs: list[Floats] = []
    doubts = np.zeros(len(batch.places), int)
    with np.errstate(all="ignore"):
        for part in _passes(batch):
            results, doubts[part] = compute(batch.designs.take(part))
            count = math.prod(batch.shape)
            outputs = outputs or [np.full((count, *x.shape[1:]), np.nan) for x in results]
            for output, result in zip(outputs, results, strict=True):
                output[batch.places[part]] = result
    if doubts.any():
        first = np.argmax(doubts > 0)
        share = f" for {np.count_nonzero(doubts):,} of {count:,} designs, first" * bool(batch.shape)
        message = f"NaN{share}{batch.where(first)}: {causes[doubts[first] - 1]}"
        warnings.warn(message, ExpansionWarning, stacklevel=4)
    return [output.reshape(batch.shape + output.shape[1:]) for output in outputs]
