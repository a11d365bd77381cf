"""A design for planning, from the data of a pilot study."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from bcs_symbolic.applied.data.classifier import BCSClassifier
from bcs_symbolic.applied.data.covariance import Floats
from bcs_symbolic.applied.data.distances import Signal, sample_gram, squared_distances
from bcs_symbolic.applied.data.errors import train
from bcs_symbolic.applied.planning.design import Design


class Pilot(NamedTuple):
    """A pilot's design and its squared distances, (k, k), with classes in sorted order.

    `unbiased_d2` can be negative. The design has the nearest distances that are possible.
    """

    design: Design
    raw_d2: Floats
    unbiased_d2: Floats


def from_pilot(
    X: ArrayLike, y: ArrayLike, *, means: str = "free", priors: ArrayLike | str | None = None
) -> Pilot:
    """De-bias a pilot's distances. The arguments are `BCSClassifier`'s.

    So the design's priors are the pilot's class proportions, unless `priors` says otherwise.
    With constant means the design has one site, the subject's average.
    """
    _, _, rule = train(BCSClassifier(means=means, priors=priors), X, y)
    k, _, m = rule.blocks[0].means.shape
    if rule.blocks[0].df < m + 2:
        raise ValueError(
            f"de-biasing the distances of {m} variables in {k} classes needs {m + k + 2} subjects, "
            f"and there are {rule.sizes.sum()}; use fewer variables"
        )
    signal = Signal.of(rule)
    return Pilot(signal.design(), squared_distances(sample_gram(rule)), signal.unbiased_d2())
