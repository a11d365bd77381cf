"""Class means after the Helmert rotation and whitening, in as few coordinates as they need."""

import numpy as np
from numpy.typing import ArrayLike

from bcs_symbolic.runtime.engine.arguments import finite_array
from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.runtime.error_rates.sampler import compressed


def checked_signals(
    mean_signal: ArrayLike, contrast_signal: ArrayLike | None, m: int, u: int
) -> tuple[Floats, Floats]:
    """Signals that fit m variables at u sites: (k, variables) and (k, contrasts, variables)."""
    mean = finite_array("mean_signal", mean_signal, 2)
    k = len(mean)
    if contrast_signal is None:
        contrast_signal = np.zeros((k, 0, 0))
    contrast = finite_array("contrast_signal", contrast_signal, 3)
    if mean.shape[1] > m:
        raise ValueError(f"mean_signal has {mean.shape[1]} columns, but n_variables is {m}")
    if len(contrast) != k or contrast.shape[1] >= u or contrast.shape[2] > m:
        raise ValueError(
            f"contrast_signal must have shape ({k}, at most n_sites - 1 = {u - 1}, at most "
            f"n_variables = {m}), got {contrast.shape}"
        )
    return mean, contrast


def spectrum(difference: Floats) -> Floats:
    """The eigenvalues of the contrast signal between two classes, from (contrasts, variables)."""
    return (compressed(difference, 0) ** 2).sum(axis=1)
