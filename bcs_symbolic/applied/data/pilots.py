"""A design for planning, from the data of a pilot study."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binom

from bcs_symbolic.applied.data.classifier import BCSClassifier
from bcs_symbolic.applied.data.distances import Signal, sample_gram, squared_distances
from bcs_symbolic.applied.data.errors import estimate_error, train
from bcs_symbolic.applied.data.pilot_evidence import PilotEvidence
from bcs_symbolic.applied.data.rule import Codes, Rule, split
from bcs_symbolic.applied.planning.design import Design, estimated
from bcs_symbolic.applied.planning.expected import expected_error
from bcs_symbolic.runtime.engine.functions import Floats

_FALSE_ALARMS = 0.05


class Pilot(NamedTuple):
    """A pilot's design and its squared distances, (k, k), with classes in sorted order.

    `unbiased_d2` can be negative. The design has the nearest distances that are possible, and
    knows their uncertainty. The planning functions take a pilot in place of its design.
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
    _, sample, rule = train(BCSClassifier(means=means, priors=priors), X, y)
    k, _, m = rule.blocks[0].means.shape
    if rule.blocks[0].df < m + 2:
        raise ValueError(
            f"de-biasing the distances of {m} variables in {k} classes needs {m + k + 2} subjects, "
            f"and there are {rule.sizes.sum()}; use fewer variables"
        )
    signal = Signal.of(rule)
    design = estimated(signal.design(), PilotEvidence(signal, *_within(X, sample.codes, rule)))
    return Pilot(design, squared_distances(sample_gram(rule)), signal.unbiased_d2())


def contradiction(X: ArrayLike, y: ArrayLike, design: Design, means: str = "free") -> str | None:
    """How the held-out mistakes of a pilot contradict its `design`, if they do.

    Each class's count, and their total, meets a two-sided binomial test at the model's rate.
    """
    held = estimate_error(BCSClassifier(means=means, priors=np.array(design.priors)), X, y)
    missed = np.isnan(held.held_out_scores[:, 0]) | (held.held_out_scores.argmax(1) != held.codes)
    sizes, wrong = np.bincount(held.codes), np.bincount(held.codes, missed)
    rates = expected_error(design).per_class
    # Without a signal leave-one-out runs far above chance, which says nothing of the model.
    chance = (1 - np.array(design.priors)) * sizes
    counts = wrong, np.minimum(wrong, np.maximum(chance, rates * sizes)), rates * sizes, sizes
    wrong, capped, expected, sizes = (np.append(x, x.sum()) for x in counts)
    law = binom(sizes, (expected / sizes).clip(0, 1))
    # One mistake is no evidence, however small the model's rate.
    tails = np.minimum(law.cdf(wrong), np.where(wrong > 1, law.sf(capped - 1), 1))
    names = [*(f"class {label!r}" for label in held.classes.tolist()), "all classes"]
    found = [
        f"{wrong[j]:.0f} of {sizes[j]} in {names[j]} where it expects {expected[j]:.1f}"
        for j in np.flatnonzero(2 * len(tails) * tails < _FALSE_ALARMS)
    ]
    if not found:
        return None
    return (
        f"The pilot's held-out mistakes contradict the model: {'; '.join(found)}. The classes may "
        "not be normal with one covariance, so do not rely on this plan."
    )


def _within(X: ArrayLike, codes: Codes, rule: Rule) -> tuple[int, Floats]:
    """The number of sites and the estimate of Sigma0 - Sigma1, which may be singular."""
    between, *within = rule.blocks
    if within and within[0].covariance.shape == between.covariance.shape:
        return within[0].means.shape[1] + 1, within[0].covariance
    values = np.asarray(X, float)
    parts = split(values.reshape(len(values), -1, values.shape[-1]))
    if len(parts) == 1:
        return 1, np.zeros(0)
    groups = [parts[1][codes == code] for code in range(codes.max() + 1)]
    rows = np.concatenate([group - group.mean(axis=0) for group in groups])
    n, r, m = rows.shape
    return r + 1, rows.reshape(-1, m).T @ rows.reshape(-1, m) / ((n - len(groups)) * r)
