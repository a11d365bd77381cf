"""When the first-order k-class formulas can be trusted.

Each guard estimates the remainder as the Euclidean norm of several symptoms, since any one of them
can vanish by accident. The weights are empirical: they refuse, with a margin, every design seen to
fail in random sweeps and in searches for the worst miss. `bcs-symbolic validate` sweeps afresh.

A class has one boundary with each other class, z standard deviations from its mean. The boundary's
wobble is roughly the variance of z over training sets, and its vagueness is the relative variance
of the estimated distance between the two classes.
"""

from collections.abc import Sequence

import numpy as np

from .class_designs import Designs, Frames, indices_last
from .normal_cdf import Floats, normal_cdf

_RATE_TOLERANCE = 0.02
_ERROR_TOLERANCE = 0.004  # leaves a margin below the promised 0.005

DOUBTS = tuple(
    f"{cause}. bcs_symbolic.expected_error simulates the actual error; order=1 gives the raw sum"
    for cause in (
        "two class means are too close for these samples to fix the direction between them",
        "the samples are too small for this many variables",
        "two boundaries of a class nearly coincide, so its rate has a kink that the series misses",
        "the rule varies too much between training sets for a first-order series",
    )
)

Symptoms = Sequence[Sequence[Floats]]  # for each of DOUBTS, arrays of (designs, classes)


def _doubts(symptoms: Symptoms, tolerance: float) -> np.ndarray:
    """0 for a design that passes, or else the number from 1 of its doubt.

    The specific doubts come first, so name the first that is twice the tolerance, or the largest.
    """
    squares = np.array([np.square(same_cause).sum(axis=0) for same_cause in symptoms])
    passes = (squares.sum(axis=0) <= tolerance**2).all(axis=1)
    worst = np.minimum(squares.max(axis=2), (2 * tolerance) ** 2)
    return np.where(passes, 0, 1 + worst.argmax(axis=0))


def _diagonal(matrix: Floats) -> Floats:
    return np.einsum("ii...->i...", matrix)


def _reach(z_squared: Floats, wobble: Floats) -> Floats:
    """The density, relative to its peak, that a boundary meets as it wobbles."""
    return np.exp(-z_squared / (2 + 2 * wobble))


def _kink(limits: Floats, cov: Floats, wobble: Floats) -> Floats:
    """The size of what F's derivatives miss where two nearly parallel boundaries can cross."""
    first, second = np.nonzero(np.tri(len(cov), k=-1))
    sd = np.sqrt(_diagonal(cov))
    z, correlation = limits / sd, cov[first, second] / (sd[first] * sd[second])
    gap, joint = z[first] - np.sign(correlation) * z[second], wobble[first] + wobble[second]
    blur = 2 * np.maximum(1 - abs(correlation), 0) + joint
    density = _reach(np.minimum(z[first] ** 2, z[second] ** 2), joint) / np.sqrt(1 + joint)
    size = joint * joint / (blur * np.sqrt(blur)) * np.exp(-gap * gap / (2 * blur))
    return (density * size).max(axis=0, initial=0)


def _bend(derivatives: Sequence[Floats], limits: Floats, cov: Floats, *change: Floats) -> Floats:
    """F at new limits and covariance, less its tangent along their first-order changes."""
    rate, gradient, hessian = derivatives[:3]
    tangent = (gradient * change[0]).sum(axis=0) + (hessian * change[1]).sum(axis=(0, 1)) / 2
    return normal_cdf(indices_last(limits), indices_last(cov)) - rate - tangent


def _rate_symptoms(
    designs: Designs, view: Frames, derivatives: Sequence[Floats], terms: Floats
) -> Symptoms:
    sigma, log_odds, d2 = view.sigma, view.log_odds, _diagonal(view.sigma)
    eye, own = np.eye(len(sigma))[..., None, None], 1 / view.own_size
    noise, imbalance = view.size_reciprocal + own, view.size_reciprocal - own
    # An estimated difference of means errs both ways along itself. Each further variable lengthens
    # it and inflates the estimated precision, and those effects can be summed to all orders.
    n, further = designs.pooled_df, designs.n_variables[:, None] - 1
    spare, added = n - further, further * (own + eye * view.size_reciprocal)
    gain, excess, length = n / spare, further / n, d2 + further * noise
    limits, cov = gain * (d2 + further * imbalance) / 2 - log_odds, gain**3 * (sigma + added)
    shift = (excess * d2 + further * imbalance) / 2
    actual = _bend(derivatives, limits, cov, shift, 3 * excess * sigma + added)

    wobble = noise / 4 + d2 / (4 * spare) + log_odds**2 / d2 * (noise / d2 + 2 / spare)
    jitter = eye * d2 * wobble
    apparent = _bend(
        derivatives,
        gain * length / 2 - log_odds,
        gain * (1 - own) * (sigma + added) + jitter,
        (excess * d2 + further * noise) / 2,
        (excess - own) * sigma + added + jitter,
    )

    bayes_limits, term = d2 / 2 - log_odds, abs(terms[:3]).max(axis=0)
    reach = _reach(np.minimum(bayes_limits**2 / d2, limits**2 / _diagonal(cov)), wobble)
    vagueness = noise / (length + noise)
    reversal, noisiest = reach * vagueness, noise.max(axis=0)
    return (
        [
            0.2 * (reversal * vagueness).max(axis=0),
            0.63 * (reversal * vagueness / length).max(axis=0),
            7 * (reversal * abs(imbalance) / np.sqrt(length)).max(axis=0),
        ],
        [3.8 * actual, 0.12 * (reach * np.minimum(wobble, 1) ** 2).max(axis=0)],
        [0.17 * _kink(bayes_limits, sigma, wobble)],
        [1.1 * apparent, 5 * term**2, term * noisiest * (1.1 + noisiest), 125 * terms[3] ** 2],
    )


def rate_doubts(
    designs: Designs, view: Frames, derivatives: Sequence[Floats], terms: Floats
) -> np.ndarray:
    """Judge `rates` by F and its derivatives, and the 1/N terms of the means and variances."""
    return _doubts(_rate_symptoms(designs, view, derivatives, terms), _RATE_TOLERANCE)


def error_doubts(
    designs: Designs,
    view: Frames,
    sigma: Floats,
    mean_share: Sequence[Floats],
    limits: Floats,
    cov: Floats,
    term: Floats,
) -> np.ndarray:
    """Judge `epmc` by the total signal, the scores' law at order 0, and the term of order 1.

    `mean_share` is the mean block's part of the limits and of the covariance.
    """
    spare = np.maximum(designs.pooled_df - designs.n_variables[:, None], 0.5)
    values = (designs.n_variables * designs.n_sites)[:, None]
    noise = view.size_reciprocal + 1 / view.own_size
    vagueness = 1 / (_diagonal(sigma) / noise + 2 * values)
    z_squared, vaguest = limits**2 / _diagonal(cov), vagueness.max(axis=0)
    # Noise in the mean block's scale moves a boundary as far as the priors and the contrasts have
    # displaced it from where that block alone would put it.
    displacement = mean_share[0] - limits * _diagonal(mean_share[1]) / _diagonal(cov)
    leverage = np.maximum(displacement**2, view.log_odds**2) / _diagonal(cov)
    sliding = noise / 2 + 2 * leverage / spare
    wobble = sliding + (1 + z_squared) * (vagueness + 2 / spare)
    reach = _reach(z_squared, wobble)
    symptoms = (
        [1.2 * vaguest**2, 9 * term * vaguest, 0.4 * (reach * vagueness * noise).max(axis=0)],
        [0.035 * (reach * np.minimum(wobble, 1) ** 2).max(axis=0)],
        # With many values a subject, order 0 rounds off all of a kink but what slides.
        [0.45 * _kink(limits, cov, wobble) / values, 0.13 * _kink(limits, cov, sliding)],
        [32 * term**2],
    )
    return _doubts(symptoms, _ERROR_TOLERANCE)
