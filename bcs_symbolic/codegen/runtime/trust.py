"""When the first-order k-class formulas can be trusted."""

from collections.abc import Sequence

import numpy as np

from .class_designs import Designs, Frames
from .normal_cdf import Floats

RATE_DOUBTS = ("the samples are too small for a first-order expansion",)
ERROR_DOUBTS = ("the samples are too small for a first-order series",)


def rate_doubts(
    designs: Designs, view: Frames, bayes: Floats, slopes: Sequence[Floats], terms: Sequence[Floats]
) -> np.ndarray:
    """For each design, 0 or the number from 1 of its cause in `RATE_DOUBTS`."""
    return (np.abs(terms[:3]).max(axis=(0, 2)) > 0.05).astype(int)


def error_doubts(
    designs: Designs, limits: Floats, cov: Floats, rate: Floats, term: Floats
) -> np.ndarray:
    """For each design, 0 or the number from 1 of its cause in `ERROR_DOUBTS`."""
    return (np.abs(term).max(axis=1) > 0.01).astype(int)
