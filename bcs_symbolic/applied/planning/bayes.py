"""The errors of the rule that knows the population."""

from itertools import combinations

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri_exp

from bcs_evaluators import MAX_CLASSES, multiclass
from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.runtime.normal.orthant import against_rivals, rule_errors

_COINCIDENT = 1e-20
_RARE = 1e-3  # either way of computing an error is accurate here
_POINTS, _SHIFTS = 2048, 8  # of the lattice rule beyond MAX_CLASSES


def bayes_errors(d2: Floats, priors: Floats) -> Floats:
    """Each class's Bayes error. Of classes that coincide, the likeliest share their region."""
    same = d2 <= max(_COINCIDENT, 1e-14 * d2.max())
    best = priors >= (same * priors).max(axis=1)
    winners = same & best
    leader = winners.argmax(axis=1)
    distinct, place = np.unique(leader, return_inverse=True)
    errors = _distinct_errors(d2[np.ix_(distinct, distinct)], priors[distinct])[place]
    sharers = winners.sum(axis=1)
    return np.where(best, (errors + (sharers - 1)) / sharers, 1.0)


def _distinct_errors(d2: Floats, priors: Floats) -> Floats:
    k = len(d2)
    if k == 1:
        return np.zeros(1)
    # Only differences between scores count, so -d2 / 2 serves as their covariance.
    law = (np.log(priors) - d2 / 2)[..., None], -d2[..., None] / 2
    margins, spread = (x.T[0] for x in against_rivals(*law))
    if k > MAX_CLASSES:
        means, covariance = (x.repeat(_SHIFTS, axis=-1) for x in law)
        errors = rule_errors(means, covariance, np.random.default_rng(0), _POINTS).mean(axis=1)
    else:
        errors = 1 - multiclass.normal_cdf(limits=margins, cov=spread)
    # One minus a chance near one has no digits left, so a rare error is summed from its tails.
    tails = _sampled_union if k > MAX_CLASSES else _union
    for i in np.flatnonzero(ndtr(-margins / np.sqrt(spread.diagonal(0, 1, 2))).sum(axis=1) < _RARE):
        errors[i] = tails(margins[i], spread[i])
    return errors


def _union(margins: Floats, spread: Floats) -> float:
    """The chance that some entry of N(0, spread) passes its margin, by inclusion and exclusion."""
    total = 0.0
    for size in range(1, len(margins) + 1):
        sets = np.array(list(combinations(range(len(margins)), size)))
        cov = spread[sets[:, :, None], sets[:, None]]
        total -= (-1) ** size * multiclass.normal_cdf(limits=-margins[sets], cov=cov).sum()
    return total


def _sampled_union(margins: Floats, spread: Floats) -> float:
    """As `_union`: the sum of the tails, each draw from a tail shared among all that it lies in."""
    deviations = np.sqrt(spread.diagonal())
    limits, corr = margins / deviations, spread / np.outer(deviations, deviations)
    tails, count, rng = ndtr(-limits), _POINTS * _SHIFTS, np.random.default_rng(0)
    if not tails.any():
        return 0.0
    rows = np.arange(count)
    passed = np.searchsorted((tails / tails.sum()).cumsum(), (rows + 0.5) / count)
    draws = rng.multivariate_normal(0 * limits, corr, count, check_valid="ignore", method="eigh")
    beyond = -ndtri_exp(log_ndtr(-limits[passed]) - rng.standard_exponential(count))
    draws += corr[passed] * (beyond - draws[rows, passed])[:, None]
    return tails.sum() * (1 / np.maximum((draws > limits).sum(axis=1), 1)).mean()
