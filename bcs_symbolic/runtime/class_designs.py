"""Designs with k classes: reading them, refusing impossible ones, and each class's view."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .arguments import ExpansionWarning, as_floats, at_index, numbers
from .normal_cdf import Floats

MAX_CLASSES = 8

_ROUNDING = 1e-6  # relative slack for distances and priors that were typed to six digits
_LARGEST_REPAIR = 0.01  # keeps the slack of one far class from covering a fault among near ones
_ENTRIES = 2**19  # of the largest array in one pass
_OWN_AXES = 2, 1, 1, 0, 0, 3  # of each field of `Designs`


class Designs(NamedTuple):
    """Designs along one leading axis; in a `Batch`, along the caller's axes."""

    d2: Floats  # (designs, k, k)
    sizes: Floats  # (designs, k)
    priors: Floats  # (designs, k)
    n_variables: Floats  # (designs,)
    n_sites: Floats  # (designs,)
    contrast_means: Floats  # (designs, k, contrasts, variables)

    @property
    def pooled_df(self) -> Floats:
        """(designs, 1), to broadcast over the classes."""
        return self.sizes.sum(axis=1, keepdims=True) - self.sizes.shape[1]

    def take(self, index: Any) -> "Designs":
        return Designs(*(array[index] for array in self))


class Batch(NamedTuple):
    """The caller's arrays, uncopied, and the shape to which their leading axes broadcast."""

    arrays: Designs
    shape: tuple[int, ...]
    d2_name: str


class _Pass(NamedTuple):
    """Designs without a missing entry, and where they lie among the caller's."""

    designs: Designs
    places: np.ndarray
    shape: tuple[int, ...]

    def refuse(self, bad: np.ndarray, message: str) -> None:
        """Raise for the first bad design, whose fields fill the message's braces."""
        if np.count_nonzero(bad):
            number = np.unravel_index(np.argmax(bad), bad.shape)[0]
            text = message.format(**self.designs.take(number)._asdict())
            raise ValueError(text + at_index(np.unravel_index(self.places[number], self.shape)))


def read(
    d2: Any,
    sizes: Any,
    n_variables: Any,
    priors: Any,
    n_sites: Any = 1,
    contrast_means: Any = None,
    d2_name: str = "d2",
) -> Batch:
    """Check the types and shapes. `over_designs` checks the values, one pass at a time."""
    d2 = numbers(d2_name, d2)
    if d2.ndim < 2 or d2.shape[-1] != d2.shape[-2] or d2.shape[-1] < 2:
        raise ValueError(f"{d2_name} must have shape (..., k, k) with k >= 2, got {d2.shape}")
    k = d2.shape[-1]
    if k > MAX_CLASSES:
        raise ValueError(f"{d2_name} has {k} classes, and at most {MAX_CLASSES} are supported")
    equal, no_signal = np.full(k, 1 / k), np.empty((k, 0, 0))
    given = {
        d2_name: d2,
        "sizes": sizes,
        "priors": equal if priors is None else priors,
        "n_variables": n_variables,
        "n_sites": n_sites,
        "contrast_means": no_signal if contrast_means is None else contrast_means,
    }
    arrays, leading = [], {}
    for (name, value), own_axes in zip(given.items(), _OWN_AXES, strict=True):
        array = as_floats(numbers(name, value))
        if own_axes and (array.ndim < own_axes or array.shape[-own_axes] != k):
            axes = ", ".join(["...", str(k), *["contrasts", "variables"] * (own_axes == 3)])
            raise ValueError(f"{name} must have shape ({axes}) for {k} classes, got {array.shape}")
        arrays.append(array)
        leading[name] = array.shape[: array.ndim - own_axes]
    try:
        return Batch(Designs(*arrays), np.broadcast_shapes(*set(leading.values())), d2_name)
    except ValueError:
        raise ValueError(f"the arguments' leading axes do not broadcast: {leading}") from None


def _check_counts(part: _Pass) -> None:
    _, sizes, priors, n_variables, n_sites, contrast_means = part.designs
    for name, counts in ("sizes", sizes), ("n_variables", n_variables), ("n_sites", n_sites):
        bad = (counts < 1) | (counts > 2**53) | (np.floor(counts) != counts)
        part.refuse(bad, f"{name} must be whole and at least 1, got {{{name}}}")
    part.refuse(
        ~(priors > 0).all(axis=1) | ~(abs(priors.sum(axis=1) - 1) <= priors.shape[1] * _ROUNDING),
        "priors must be positive and sum to 1, got {priors}",
    )
    part.refuse(
        sizes.sum(axis=1) - sizes.shape[1] < n_variables,
        (
            "n_variables must be at most sum(sizes) - k, or the covariance estimate is "
            "singular; got n_variables = {n_variables:.0f} with sizes {sizes}"
        ),
    )
    if contrast_means.size:
        part.refuse(np.isinf(contrast_means), "contrast_means must be finite")
        part.refuse(
            (contrast_means.shape[2] > n_sites - 1) | (contrast_means.shape[3] > n_variables),
            "contrast_means may have at most n_sites - 1 contrasts and n_variables variables, "
            f"got shape {contrast_means.shape[1:]}",
        )


def _checked_distances(part: _Pass, name: str) -> Floats:
    """The distances, less any rounding that would make them impossible."""
    d2 = part.designs.d2
    part.refuse((d2 < 0) | np.isinf(d2), f"{name} must be finite and not negative")
    slack = _ROUNDING * d2.max(axis=(1, 2), initial=0)[:, None]
    allowed = np.minimum(slack[..., None], _LARGEST_REPAIR * (1 + d2))
    part.refuse((d2 > allowed).diagonal(0, 1, 2), f"{name} must have zeros on its diagonal")
    part.refuse(abs(d2 - d2.mT) > allowed, f"{name} must be symmetric")
    d2 = (d2 + d2.mT) / 2 * (1 - np.eye(d2.shape[1]))
    return d2 if d2.shape[1] == 2 else _euclidean(part, name, d2, slack * d2.shape[1])


def _euclidean(part: _Pass, name: str, d2: Floats, slack: Floats) -> Floats:
    impossible = f"{name} holds squared distances that no set of means can have"
    gram = (d2[:, :-1, -1:] + d2[:, -1:, :-1] - d2[:, :-1, :-1]) / 2
    eigenvalues = np.linalg.eigvalsh(gram)[:, ::-1]
    part.refuse(
        eigenvalues < -slack,
        impossible + ": they break the triangle inequality, or are not Euclidean",
    )
    impossible += " in n_variables = {n_variables:.0f} dimensions"
    excess = (np.arange(gram.shape[1]) >= part.designs.n_variables[:, None]) | (eigenvalues < 0)
    part.refuse(excess & (eigenvalues > slack), impossible)
    rounded = (excess & (abs(eigenvalues) > 1e-8 * slack)).any(axis=1)
    if not rounded.any():
        return d2
    vectors = np.linalg.eigh(gram[rounded])[1][..., ::-1]
    points = vectors * np.sqrt(np.where(excess, 0, eigenvalues)[rounded, None])
    points = np.pad(points, [(0, 0), (0, 1), (0, 0)])
    repaired = d2.copy()
    repaired[rounded] = ((points[:, :, None] - points[:, None]) ** 2).sum(axis=-1)
    part.refuse(abs(repaired - d2) > _LARGEST_REPAIR * (1 + d2), impossible)
    return repaired


class Frames(NamedTuple):
    """Each design seen from each class. Indices lead, and (designs, classes) are the last axes."""

    others: np.ndarray  # (l, classes): the other classes of each
    sigma: Floats  # (l, l, ...)
    log_odds: Floats  # (l, ...): the other class's prior over its own
    size_reciprocal: Floats  # (l, ...)
    own_size: Floats


@cache
def _others(k: int) -> np.ndarray:
    return np.array([[other for other in range(k) if other != own] for own in range(k)]).T


def frames(designs: Designs, classes: slice = slice(None)) -> Frames:
    count, k = designs.sizes.shape
    rows, own, others = np.arange(count)[:, None], np.arange(k)[classes], _others(k)[:, classes]
    index = others[:, None]
    to_own, log_priors = designs.d2[rows, index, own], np.log(designs.priors)
    return Frames(
        others,
        (to_own[:, None] + to_own - designs.d2[rows, index[:, None], index]) / 2,
        log_priors[rows, index] - log_priors[:, classes],
        1 / designs.sizes[rows, index],
        designs.sizes[:, classes],
    )


def indices_last(array: Floats) -> Floats:
    """Move the two batch axes from the end to the front."""
    return array.transpose(-2, -1, *range(array.ndim - 2))


def indices_first(array: Floats) -> Floats:
    return np.ascontiguousarray(array.transpose(*range(2, array.ndim), 0, 1))


def _gathered(batch: Batch, places: np.ndarray) -> _Pass:
    arrays, present = [], np.ones(len(places), bool)
    for array, own_axes in zip(batch.arrays, _OWN_AXES, strict=True):
        own = array.shape[array.ndim - own_axes :]
        if array.ndim == own_axes:
            flat = array[None].repeat(len(places), axis=0)
        else:
            flat = np.broadcast_to(array, batch.shape + own)[np.unravel_index(places, batch.shape)]
        missing = np.isnan(flat)
        if np.count_nonzero(missing):
            present &= ~missing.reshape(len(places), -1).any(axis=1)
        arrays.append(np.ascontiguousarray(flat))
    if present.all():
        return _Pass(Designs(*arrays), places, batch.shape)
    return _Pass(Designs(*arrays).take(present), places[present], batch.shape)


def _passes(batch: Batch) -> Iterator[_Pass]:
    """Checked designs, few enough at a time that memory does not grow with the batch."""
    count, (k, contrasts, variables) = math.prod(batch.shape), batch.arrays[-1].shape[-3:]
    largest = k * max((k - 1) ** 4, k * contrasts * variables)
    step = max(1, min(_ENTRIES // largest, 2**13))
    for start in range(0, max(count, 1), step):
        part = _gathered(batch, np.arange(start, min(start + step, count)))
        _check_counts(part)
        d2 = _checked_distances(part, batch.d2_name)
        yield part._replace(designs=part.designs._replace(d2=d2))


def over_designs(batch: Batch, compute: Callable, causes: Sequence[str]) -> list[Floats]:
    """Gather the arrays from `compute(designs)` in the caller's shape.

    It also returns, for each design, 0 or the number from 1 of the cause of its NaNs.
    """
    count = math.prod(batch.shape)
    causes = [*causes, "a distance is too small or too large for floating point"]
    outputs: list[Floats] = []
    doubts = np.zeros(count, np.int8)
    with np.errstate(all="ignore"):
        for designs, places, _ in _passes(batch):
            results, doubts[places] = compute(designs)
            outputs = outputs or [np.full((count, *x.shape[1:]), np.nan) for x in results]
            for output, result in zip(outputs, results, strict=True):
                output[places] = result
                if not math.isfinite(result.sum()):
                    broken = places[~np.isfinite(result).reshape(len(result), -1).all(axis=1)]
                    doubts[broken[doubts[broken] == 0]] = len(causes)
    if refused := np.count_nonzero(doubts):
        first = np.argmax(doubts > 0)
        share = f" for {refused:,} of {count:,} designs, first" * bool(batch.shape)
        where = at_index(np.unravel_index(first, batch.shape))
        message = f"NaN{share}{where}: {causes[doubts[first] - 1]}"
        warnings.warn(message, ExpansionWarning, stacklevel=4)
    return [output.reshape(batch.shape + output.shape[1:]) for output in outputs]
