"""What the held-out scores say about choosing among rules, and about a rule's posteriors."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from bcs_symbolic.applied.data.errors import ErrorEstimate
from bcs_symbolic.runtime.engine.functions import Floats

_RESAMPLES = 2000
_FACTORS = np.geomspace(1e-3, 2, 41)
_OUTLIERS = np.linspace(0.025, 0.975, 20) ** 2


def cost_of_choosing(estimates: Sequence[ErrorEstimate]) -> float:
    """What to add to the lowest of these estimates, which are of rules for the same subjects.

    Resampling subjects within classes moves each rule's estimate as it moves its held-out mistakes.
    The rule that is then lowest is scored as the subjects left out would score it, and on average
    they move by as much the other way.
    """
    rng, codes, rules = np.random.default_rng(0), estimates[0].codes, np.arange(len(estimates))
    scores = np.stack([x.held_out_scores for x in estimates], axis=1)
    wrong = ((scores.argmax(axis=2) != codes[:, None]) | np.isnan(scores[:, :, 0])) @ (1 << rules)
    moves = np.zeros((_RESAMPLES, len(rules)))
    for code, prior in enumerate(estimates[0].priors):
        # Subjects whom the same rules miss are alike, so the work does not grow with their number.
        patterns, counts = np.unique(wrong[codes == code], return_counts=True)
        drawn = rng.multinomial(counts.sum(), counts / counts.sum(), _RESAMPLES) / counts.sum()
        moves += prior * (drawn - drawn.mean(axis=0)) @ (patterns[:, None] >> rules & 1)
    errors = np.array([x.overall for x in estimates])
    winners = (errors + moves).argmin(axis=1)
    scored = (errors - moves)[np.arange(_RESAMPLES), winners].mean()
    return round(float(scored - errors.min()), 12) + 0.0


def calibrated(scores: Floats, estimate: ErrorEstimate) -> Floats:
    """Posteriors for new subjects' scores, under the rule that `estimate` is of.

    The scores are multiplied by a factor, and a share of subjects is taken to be outliers whose
    scores say nothing. Both are averaged over their likelihood on the held-out scores, with uniform
    priors on the factor and on the root of the share. The order of the classes never changes.
    """
    known, k = ~np.isnan(estimate.held_out_scores[:, 0]), len(estimate.classes)
    held_out, codes = estimate.held_out_scores[known], estimate.codes[known]
    weights = (estimate.priors * len(known) / np.bincount(estimate.codes))[codes]
    own = (softmax(factor * held_out, axis=1)[np.arange(len(codes)), codes] for factor in _FACTORS)
    fits = [np.log(np.outer(1 - _OUTLIERS, p) + _OUTLIERS[:, None] / k) @ weights for p in own]
    belief = softmax(fits + np.log(_FACTORS)[:, None])  # the factors' spacing grows with them
    posteriors = np.full(scores.shape, (belief @ _OUTLIERS).sum() / k)
    for factor, weight in zip(_FACTORS, belief @ (1 - _OUTLIERS), strict=True):
        posteriors += weight * softmax(factor * scores, axis=1)
    return posteriors
