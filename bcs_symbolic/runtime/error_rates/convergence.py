"""The one test of whether a series has plainly converged, and every tuned constant."""

import math
from typing import NamedTuple

from ..engine.functions import Real


class Limits(NamedTuple):
    """What a series needs before its own last terms may be taken for its error.

    What no term shows, such as a reversed direction or a nearly singular estimate, is
    exponentially rare in the first two. So they are given per factor e in 1 / tolerance.
    """

    spare_df: float  # degrees of freedom beyond the number of variables, in each block
    signal_to_noise: float  # the squared length of the estimated difference, in standard errors
    margin: float  # of the tolerance over the estimated remainder


TWO_CLASSES = Limits(spare_df=1.8, signal_to_noise=4.7, margin=4.0)
# A k-class remainder allows for few degrees of freedom itself, and most allow for a weak signal. It
# ignores cancellation and constant factors, so it overstates, and its margin is below 1.
MEANS = Limits(spare_df=0, signal_to_noise=1.75, margin=0.18)
VARIANCES = Limits(spare_df=0, signal_to_noise=0, margin=0.85)
TERM_RATIO = 0.1  # the term of order 3 can vanish by accident, so it counts as this much of order 2
SKEWNESS = 12.0  # of the columns' interaction; a standard error from N points may be short by 12/√N

# The sampler's bound on its own error.
STANDARD_ERRORS = 4.5
RARE_RUNS = 8.0  # training sets with a chance of this many over the runs may all have been missed
MOST_GROWTH = 8  # of a sample from one stage to the next, lest a wild first stage plan too much


def converged(
    limits: Limits, tolerance: float, spare_df: Real, signal_to_noise: Real, remainder: Real
) -> Real:
    digits = -math.log(tolerance)
    return (
        (spare_df >= limits.spare_df * digits)
        & (signal_to_noise >= limits.signal_to_noise * digits)
        & (remainder <= tolerance / limits.margin)
    )
