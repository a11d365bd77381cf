"""Designs with k classes: reading them, refusing impossible ones, and each class's view."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ..designs import ROUNDING, BlockDesign, check_classes, compound_symmetric
from ..engine.arguments import Argument, count, distance, numbers
from ..engine.functions import Floats
from .sampler import coordinates, inner_products

_LARGEST_REPAIR = 0.01  # keeps the slack of one far class from covering a fault among near ones
_ENTRIES = 2**19  # of the largest array in one pass
_ARGUMENTS = {
    "sizes": count("sizes", axes=1),
    "priors": Argument(
        "priors", "positive and sum to 1", np.finfo(float).smallest_subnormal, 1, axes=1
    ),
    "n_variables": count("n_variables"),
    "n_sites": count("n_sites"),
    "contrast_means": Argument("contrast_means", "finite", np.finfo(float).min, axes=3),
}


class Classes(NamedTuple):
    """A call's arguments, as the engine takes them."""

    read: Callable[..., tuple[BlockDesign]]
    inputs: list[tuple[Argument, Any]]
    k: int
    at_once: int  # designs whose series fit in memory


def classes(name: str, most_classes: int, **given: Any) -> Classes:
    """Check the shapes. `name` is that of the squared distances between the site averages."""
    d2 = numbers(name, given.pop(name))
    if d2.ndim < 2 or d2.shape[-1] != d2.shape[-2] or d2.shape[-1] < 2:
        raise ValueError(f"{name} must have shape (..., k, k) with k >= 2, got {d2.shape}")
    if (k := d2.shape[-1]) > most_classes:
        raise ValueError(f"{name} has {k} classes, and at most {most_classes} are supported")
    defaults = {"priors": np.full(k, 1 / k), "contrast_means": np.empty((k, 0, 0))}
    given, inputs = {"n_sites": 1, "contrast_means": None} | given, [(distance(name, 2), d2)]
    for key, argument in _ARGUMENTS.items():
        array = numbers(key, defaults.get(key) if given[key] is None else given[key])
        if argument.axes and (array.ndim < argument.axes or array.shape[-argument.axes] != k):
            axes = f"..., {k}, contrasts, variables" if key == "contrast_means" else f"..., {k}"
            raise ValueError(f"{key} must have shape ({axes}) for {k} classes, got {array.shape}")
        inputs.append((argument, array))
    largest = k * max((k - 1) ** 4, k * array.shape[-2] * array.shape[-1])
    return Classes(partial(_read, name), inputs, k, max(1, min(_ENTRIES // largest, 2**13)))


def _read(
    name: str,
    require: Callable,
    d2: Floats,
    sizes: Floats,
    priors: Floats,
    n_variables: Floats,
    n_sites: Floats,
    contrast_means: Floats,
) -> tuple[BlockDesign]:
    """The first block's signal is its squared distances, and the second's is its class means."""
    design = BlockDesign(
        [*sizes.T], [*priors.T], compound_symmetric(n_variables, n_sites, d2, contrast_means)
    )
    check_classes(require, design)
    if contrast_means.size:
        require(
            (contrast_means.shape[2] > n_sites - 1) | (contrast_means.shape[3] > n_variables),
            "contrast_means may have at most n_sites - 1 contrasts and n_variables variables, "
            f"got shape {contrast_means.shape[1:]}",
        )
    slack = ROUNDING * d2.max(axis=(1, 2), initial=0)[:, None]
    allowed = np.minimum(slack[..., None], _LARGEST_REPAIR * (1 + d2))
    require((d2 > allowed).diagonal(0, 1, 2), f"{name} must have zeros on its diagonal")
    require(abs(d2 - d2.mT) > allowed, f"{name} must be symmetric")
    d2 = (d2 / 2 + d2.mT / 2) * (1 - np.eye(k := d2.shape[1]))
    d2 = d2 if k == 2 else _euclidean(require, name, d2, n_variables, slack * k)
    return (design._replace(blocks=compound_symmetric(n_variables, n_sites, d2, contrast_means)),)


def _euclidean(require: Callable, name: str, d2: Floats, m: Floats, slack: Floats) -> Floats:
    """The distances, less any rounding that would make them impossible."""
    impossible = f"{name} holds squared distances that no set of means can have"
    gram = inner_products(d2)
    eigenvalues = np.linalg.eigvalsh(gram)[:, ::-1]
    require(
        eigenvalues < -slack,
        impossible + ": they break the triangle inequality, or are not Euclidean",
    )
    impossible += " in n_variables = {m:.0f} dimensions"
    excess = (np.arange(gram.shape[1]) >= m[:, None]) | (eigenvalues < 0)
    require(excess & (eigenvalues > slack), impossible, m=m)
    rounded = (excess & (abs(eigenvalues) > 1e-8 * slack)).any(axis=1)
    if not rounded.any():
        return d2
    points, repaired = coordinates(gram[rounded], m[rounded, None]), d2.copy()
    repaired[rounded] = ((points[:, :, None] - points[:, None]) ** 2).sum(axis=-1)
    require(abs(repaired - d2) > _LARGEST_REPAIR * (1 + d2), impossible, m=m)
    return repaired


class View(NamedTuple):
    """Each design seen from each class. Indices lead, and (designs, classes) are the last axes."""

    others: np.ndarray  # (l, classes): the other classes of each
    sigma: Floats  # (l, l, ...)
    log_odds: Floats  # (l, ...): the other class's prior over its own
    size_reciprocal: Floats  # (l, ...)
    own_size: Floats


@cache
def _others(k: int) -> np.ndarray:
    return np.array([[other for other in range(k) if other != own] for own in range(k)]).T


def view_of(design: BlockDesign, classes: slice = slice(None)) -> View:
    d2, sizes = design.blocks[0].signal, np.transpose(design.sizes)
    count, k = sizes.shape
    rows, own, others = np.arange(count)[:, None], np.arange(k)[classes], _others(k)[:, classes]
    index = others[:, None]
    to_own, log_priors = d2[rows, index, own], np.log(design.priors).T
    return View(
        others,
        (to_own[:, None] + to_own - d2[rows, index[:, None], index]) / 2,
        log_priors[rows, index] - log_priors[:, classes],
        1 / sizes[rows, index],
        sizes[:, classes],
    )


def indices_last(array: Floats) -> Floats:
    """Move the two batch axes from the end to the front."""
    return array.transpose(-2, -1, *range(array.ndim - 2))


def indices_first(array: Floats) -> Floats:
    return np.ascontiguousarray(array.transpose(*range(2, array.ndim), 0, 1))
