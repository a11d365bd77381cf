"""The errors of the rule that knows the population."""

import numpy as np

from bcs_evaluators import MAX_CLASSES, multiclass
from bcs_symbolic.simulate.checks import Array
from bcs_symbolic.simulate.orthant import rule_errors

_COINCIDENT = 1e-20
_POINTS, _SHIFTS = 2048, 8  # of the lattice rule beyond MAX_CLASSES


def bayes_errors(d2: Array, priors: Array) -> Array:
    """Each class's Bayes error. Of classes that coincide, the likeliest share their region."""
    same = d2 <= max(_COINCIDENT, 1e-14 * d2.max())
    best = priors >= (same * priors).max(axis=1)
    winners = same & best
    leader = winners.argmax(axis=1)
    distinct, place = np.unique(leader, return_inverse=True)
    errors = _distinct_errors(d2[np.ix_(distinct, distinct)], priors[distinct])[place]
    sharers = winners.sum(axis=1)
    return np.where(best, (errors + (sharers - 1)) / sharers, 1.0)


def _distinct_errors(d2: Array, priors: Array) -> Array:
    k = len(d2)
    if k == 1:
        return np.zeros(1)
    means = np.log(priors) - d2 / 2
    covariance = (d2[0] + d2[:, :1] - d2) / 2
    if k > MAX_CLASSES:
        copies = (np.repeat(x[..., None], _SHIFTS, axis=-1) for x in (means, covariance))
        return rule_errors(next(copies), next(copies), np.random.default_rng(0), _POINTS).mean(1)
    own = np.arange(k)[:, None]
    rivals = (own + np.arange(1, k)) % k
    gaps = d2[own, rivals]
    spread = (gaps[:, :, None] + gaps[:, None] - d2[rivals[:, :, None], rivals[:, None]]) / 2
    return 1 - multiclass.normal_cdf(limits=means[own, own] - means[own, rivals], cov=spread)
