"""What the held-out scores say about choosing among rules, and about a rule's posteriors."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax, softmax

from bcs_symbolic.applied.data.covariance import Floats
from bcs_symbolic.applied.data.errors import ErrorEstimate

_RESAMPLES = 2000
_FACTORS = np.geomspace(1e-3, 2, 61)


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

    The scores are scaled down by a factor, which has a uniform prior and is averaged over its
    likelihood on the held-out scores. The order of the classes never changes.
    """
    known = ~np.isnan(estimate.held_out_scores[:, 0])
    held_out, codes = estimate.held_out_scores[known], estimate.codes[known]
    usual = max(float(np.median(np.ptp(held_out, axis=1))), 1e-9) if known.any() else 1e-9
    held_out, scores = _damped(held_out, usual), _damped(scores, usual)
    weights = (estimate.priors * len(known) / np.bincount(estimate.codes))[codes]
    own = np.arange(len(codes)), codes
    fits = [weights @ log_softmax(factor * held_out, axis=1)[own] for factor in _FACTORS]
    shares = softmax(fits + np.log(_FACTORS))
    terms = (w * softmax(a * scores, axis=1) for w, a in zip(shares, _FACTORS, strict=True))
    return sum(terms, np.zeros_like(scores))


def _damped(scores: Floats, usual: float) -> Floats:
    """A lead far beyond the usual one more often marks an outlier than a certainty."""
    return usual * np.arcsinh((scores - scores.max(axis=1, keepdims=True)) / usual)
