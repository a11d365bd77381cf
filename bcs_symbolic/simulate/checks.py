"""What makes a population valid, for the simulators and the planner."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bcs_symbolic.runtime import designs
from bcs_symbolic.runtime.designs import MOST_CLASSES
from bcs_symbolic.runtime.engine import arguments
from bcs_symbolic.runtime.engine.arguments import finite_array, whole_number
from bcs_symbolic.runtime.engine.broadcasting import checked
from bcs_symbolic.runtime.engine.functions import Floats

_SIZES = arguments.count("sizes", axes=1)
_PRIORS = arguments.Argument("priors", "positive", math.ulp(0), axes=1)


def classes(
    count: int, sizes: ArrayLike, priors: ArrayLike | None, dimension: int
) -> tuple[Floats, Floats]:
    """Sizes and priors of `count` classes that can estimate a covariance of this dimension."""
    if count < 2:
        raise ValueError(f"there must be at least two classes, got {count}")
    whole_number("the number of classes", count, most=MOST_CLASSES)
    sizes = finite_array("sizes", sizes, 1)
    priors = np.full(count, 1 / count) if priors is None else finite_array("priors", priors, 1)
    for argument, values in (_SIZES, sizes), (_PRIORS, priors):
        if len(values) != count:
            raise ValueError(f"{argument.name} must have one entry for each of the {count} classes")
        checked(argument, values, ())

    def require(bad: bool, message: str, **values: Any) -> None:
        if "m" in values:  # the refusal is about the number of variables
            message += f". {dimension} variables need {dimension + count} subjects"
        arguments.require(bad, message, **values)

    block = designs.Block(dimension, 1, ())
    designs.check_classes(require, designs.BlockDesign(sizes.tolist(), priors.tolist(), [block]))
    # Priors typed to six digits are rescaled; those that sum to 1 already keep every bit.
    return sizes, priors / round(priors.sum(), 12)


def contrast_spectrum(value: ArrayLike, m: int, u: int) -> Floats:
    """The positive eigenvalues of a contrast signal that m variables at u sites can carry."""
    spectrum = finite_array("contrast_spectrum", value, 1, least=0)
    block = designs.Block(m, u - 1, spectrum)
    designs.check_spectrum(arguments.require, block, "contrast_spectrum", "n_sites - 1")
    return spectrum[spectrum > 0]


def class_means(value: ArrayLike) -> Floats:
    means = finite_array("means", value, 3)
    if not means.size:
        raise ValueError(f"means needs a class, a site and a variable, got shape {means.shape}")
    return means


def block_covariances(
    sigma0: ArrayLike, sigma1: ArrayLike, m: int, u: int
) -> tuple[Floats, Floats]:
    """The covariances of the mean block and of a contrast; one site repeats the first."""
    same, other = finite_array("sigma0", sigma0, 2), finite_array("sigma1", sigma1, 2)
    named = {"sigma0": same, "sigma1": other}
    for name, matrix in named.items():
        if matrix.shape != (m, m):
            raise ValueError(f"{name} must have shape {(m, m)}, got {matrix.shape}")
    if same.diagonal().min() <= 0:
        raise ValueError("sigma0 must be positive definite, but a variance in it is not positive")
    # Judged on the correlation scale, so that the variables' units do not matter.
    units = np.outer(same.diagonal() ** 0.5, same.diagonal() ** 0.5)
    for name, matrix in named.items():
        if np.abs((matrix - matrix.T) / units).max() > 1e-10:
            raise ValueError(f"{name} must be symmetric")
    between, within = same + (u - 1) * other, same - other if u > 1 else same
    blocks = {"sigma0": same, "sigma0 + (n_sites - 1) sigma1": between, "sigma0 - sigma1": within}
    for name, matrix in blocks.items():
        if (least := np.linalg.eigvalsh(matrix / units)[0]) <= 1e-14 * m:
            raise ValueError(
                f"{name} must be positive definite at n_sites = {u}, but on the correlation "
                f"scale it has eigenvalue {least:.3g}"
            )
    return between, within
