"""Argument checks that the simulators share."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]


def real(name: str, value: ArrayLike, ndim: int, least: float = -np.inf) -> Array:
    """A finite float array with `ndim` axes and no entry below `least`."""
    array = np.asarray(value)
    if array.dtype.kind not in "iuf" or np.ma.is_masked(value) or not np.isfinite(array).all():
        raise ValueError(f"{name} must be real and finite, got {value!r}")
    if array.ndim != ndim:
        wanted = f"an array with ndim {ndim}" if ndim else "a single number"
        raise ValueError(f"{name} must be {wanted}, got shape {array.shape}")
    if (array < least).any():
        raise ValueError(f"{name} must be at least {least:g}, got {array.min():g}")
    return array.astype(np.float64)


def whole(name: str, value: ArrayLike, least: int = 1) -> int:
    number = real(name, value, 0, least)
    if number % 1:
        raise ValueError(f"{name} must be a whole number, got {number:g}")
    return int(np.asarray(value))


def classes(
    count: int, sizes: ArrayLike, priors: ArrayLike | None, dimension: int
) -> tuple[Array, Array]:
    """Sizes and priors of `count` classes that can estimate a covariance of this dimension."""
    if count < 2:
        raise ValueError(f"there must be at least two classes, got {count}")
    sizes = np.array([whole("sizes", size) for size in real("sizes", sizes, 1)], dtype=float)
    priors = np.full(count, 1 / count) if priors is None else real("priors", priors, 1)
    for name, values in (("sizes", sizes), ("priors", priors)):
        if len(values) != count:
            raise ValueError(f"{name} must have one entry for each of the {count} classes")
    if priors.min() <= 0 or abs(priors.sum() - 1) > 1e-8:
        raise ValueError(f"priors must be positive and sum to 1, got {priors.tolist()}")
    if sizes.sum() - count < dimension:
        raise ValueError(
            f"the sizes sum to {sizes.sum():.0f}, but {count} classes in {dimension} variables "
            f"need {dimension + count} subjects for an invertible covariance estimate"
        )
    return sizes, priors
