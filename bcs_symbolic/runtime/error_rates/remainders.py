"""Whether the first-order variances and two-class biases hold, from what they may leave out.

A class has one boundary with each other class, z standard deviations from its mean. Its wobble is
the variance of z over training sets, and its drift is the mean change in z. The first order is
linear in them, so the remainder is of their square. Shares are added without their signs, because
a term can vanish by accident, and densities are relative to their peak.
"""

import numpy as np

from ..designs import BlockDesign
from ..engine.functions import ARRAYS, Floats, Functions, Real
from .class_designs import View
from .convergence import MEANS, VARIANCES, converged

MEAN_TOLERANCE, VARIANCE_TOLERANCE = 0.02, 0.25  # absolute, and relative


def _corners(z: Floats, cov: Floats, wobble: Floats) -> Floats:
    """The share of all pairs of boundaries. Two that nearly coincide give the rate a kink."""
    i, j = np.nonzero(np.tri(len(cov), k=-1))
    correlation = cov[i, j] / np.sqrt(cov[i, i]) / np.sqrt(cov[j, j])
    gap, joint = z[i] - np.sign(correlation) * z[j], wobble[i] + wobble[j]
    blur, nearer = 2 * abs(1 - abs(correlation)) + joint, np.minimum(z[i] ** 2, z[j] ** 2)
    density = np.exp(-nearer / (2 + 2 * joint) - gap * gap / (2 * blur))
    return (density * (correlation * joint) ** 2 / (blur * np.sqrt(blur))).sum(axis=0)


def _boundary(
    xp: Functions, m: Real, n: Real, own: Real, other: Real, d2: Real, log_odds: Real
) -> tuple:
    """z, the wobble, the drift, the further variables' inflation of d2, and the density that the
    boundary meets. `own` and `other` are the reciprocals of the sizes, and m is held fixed."""
    spare, noise, length, lever = n - m + 1, own + other, xp.sqrt(d2), xp.abs(log_odds) / d2
    wobble = (0.5 + lever) * (0.5 + lever) * noise + d2 * (1 / 8 + 2 * lever * lever) / spare
    z, inflation = length / 2 - log_odds / length, (m - 1) * (noise / d2 + 1 / spare)
    drift = length * (0.5 + lever) * inflation / 2 + (m - 1) / 2 * xp.abs(own - other) / length
    nearest = xp.maximum(xp.abs(z) - drift, 0.0)
    return z, wobble, drift, inflation, xp.exp(-nearest * nearest / (2 + 2 * wobble))


def _side(z: Real, wobble: Real, drift: Real, inflation: Real, density: Real) -> Real:
    return density * (wobble * wobble + drift * (drift + inflation))


def two_means_hold(xp: Functions, m: Real, n1: Real, n2: Real, d2: Real, log_odds: Real) -> Real:
    n, noise = n1 + n2 - 2, 1 / n1 + 1 / n2
    remainder = _side(*_boundary(xp, m, n, 1 / n1, 1 / n2, d2, xp.abs(log_odds)))
    return converged(MEANS, MEAN_TOLERANCE, n - m, d2 / noise + 2 * m, remainder)


def variances_hold(design: BlockDesign, view: View, rates: Floats, measured: Floats) -> Real:
    """For each variance, given the raw fields of `rates` and the three measured means."""
    m, n = design.blocks[0].n_variables[:, None], design.pooled_df[:, None]
    d2, noise = np.einsum("ii...->i...", view.sigma), view.size_reciprocal + 1 / view.own_size
    parts = _boundary(ARRAYS, m, n, 1 / view.own_size, view.size_reciprocal, d2, view.log_odds)
    z, wobble, drift, inflation, density = parts
    # Noise in the further variables tilts the boundaries, which rounds a kink off as well.
    corners = _corners(z, view.sigma, wobble + 1 - d2 / (d2 + (m - 1) * noise))
    clear = n - m, (d2 / noise + 2 * m).min(axis=0)
    means = converged(MEANS, MEAN_TOLERANCE, *clear, _side(*parts).sum(axis=0) + corners)
    means &= (abs(rates[1:4] - measured) <= MEAN_TOLERANCE).all(axis=0)
    means = means.all(axis=1, keepdims=True)
    # A boundary's share of a variance is its wobble times its squared density. The priors' part of
    # z goes as 1 / length, whose variance exceeds its first order by 8 noise / d2.
    priors = 8 * noise / d2 * abs(view.log_odds) / (d2 / 2)
    change = density**2 * (np.hypot(inflation, 2 * z * drift) + z * z * wobble + priors)
    own = noise / 4 + view.log_odds**2 / d2 * (noise / d2 + 2 / n)  # the actual rule's wobble
    # Parallel boundaries move as one, so their shares add as standard deviations do.
    roots = np.sqrt(change * [own, wobble, wobble])
    left = np.einsum(
        "fi...,ij...,fj...->f...", roots, (view.sigma**2 / d2 / d2[:, None]) ** 2, roots
    )
    left += np.exp(-d2 / noise / 2).sum(axis=0)  # rarely, an estimated difference is reversed
    left = (left + corners * (corners + np.sqrt(rates[4:]))) / (2 * np.pi)
    # The apparent rate's binomial part is taken at the Bayes rate, which is known to 1e-8.
    moved = abs(rates[2] * (1 - rates[2]) - rates[0] * (1 - rates[0])) + 1e-8
    left[1] += 2 * (moved + rates[5]) / view.own_size
    return means & converged(VARIANCES, VARIANCE_TOLERANCE, *clear, left / rates[4:])
