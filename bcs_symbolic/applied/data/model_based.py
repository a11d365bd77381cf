"""Error estimates that assume normal classes with a common BCS covariance."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from bcs_evaluators import MAX_CLASSES, multiclass
from bcs_symbolic.applied.data.distances import (
    Signal,
    positive_power,
    sample_gram,
    squared_distances,
)
from bcs_symbolic.applied.data.rule import Rule
from bcs_symbolic.applied.planning import expected as planned
from bcs_symbolic.applied.planning.design import Design
from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.simulate import actual_errors

_SPARE_DF = 8  # n - k - m; with fewer, the de-biased distances are too heavy-tailed to use
FIRST_ORDER = 0.2  # the largest m / (n - k) for corrections that hold m fixed
_RUNS = 1024
_MANY_CLASS_TOLERANCE = 0.005  # far inside the interval, which the noise in the distances sets
_STEP = 0.1  # of the differences, in standard errors
_TINY = 1e-9  # the evaluators do not resolve smaller errors


class Estimate(NamedTuple):
    per_class: Floats
    interval: tuple[float, float]


def obstacle(rule: Rule) -> str | None:
    """Why the de-biased estimate does not apply, if it does not."""
    k, _, m = rule.blocks[0].means.shape
    if any(block.shrinkage for block in rule.blocks):
        return "the formulas do not cover shrinkage"
    if rule.blocks[-1].means.shape[2] < m:
        return "the formulas do not cover covariates beside free means"
    if k > MAX_CLASSES:
        return f"the formulas cover at most {MAX_CLASSES} classes"
    if rule.blocks[0].df - m < _SPARE_DF:
        return f"the formulas need {m + k + _SPARE_DF} subjects for {m} variables in {k} classes"
    return None


def dimension_ratio(rule: Rule) -> float:
    return rule.blocks[0].means.shape[2] / rule.blocks[0].df


def first_order_obstacle(rule: Rule) -> str | None:
    """Why Schervish's e_A and e_P do not apply, if they do not."""
    ratio = dimension_ratio(rule)
    if len(rule.blocks) > 1:
        return "they are derived for ordinary LDA, without sites"
    if ratio > FIRST_ORDER:
        return f"m / (n - k) = {ratio:.2f} is above {FIRST_ORDER}, too large for first order"
    if (squared_distances(sample_gram(rule)) < _TINY).sum() > len(rule.sizes):
        return "two class means coincide"
    return obstacle(rule)


def corrections(rule: Rule) -> multiclass.Corrections:
    return multiclass.corrections(
        d2=squared_distances(sample_gram(rule)).clip(0),
        sizes=rule.sizes,
        n_variables=rule.blocks[0].means.shape[2],
        priors=rule.priors,
        order=1,
    )


def debiased(rule: Rule) -> Estimate:
    """The expansion at the de-biased distances, and a 95% interval for the actual error.

    The expansion is taken at the nearest possible design, then moved on the probit scale by the
    delta method. The interval adds the actual error's variance to the estimate's.
    """
    signal = Signal.of(rule)
    design = signal.design()
    actual = _actual_errors(design)
    within = planned.tolerance(design) if design.n_classes == 2 else _MANY_CLASS_TOLERANCE
    expected = planned.errors(design, rule.sizes.astype(float), tolerance=within)
    # The probit needs the size of a small error, which an absolute tolerance does not give.
    expected = np.where(expected > within, expected, actual[:, :-1].mean(axis=0))
    noise = signal.noise_directions()
    shift, variance = _delta_method(signal, noise)
    centre = _probit(np.append(expected, expected @ rule.priors)) + shift
    # E Φ(z + noise) = Φ(z / sqrt(1 + variance)), which the stretch undoes to first order.
    per_class = ndtr(centre * np.sqrt(1 + variance))[:-1]
    # Under unequal priors the error is flat in a weak signal, and falls beyond it. The lower
    # limit speaks of stronger signals, so it takes their variance if that is larger.
    raised = signal.raised(noise, 1)
    _, stronger = _delta_method(raised, raised.noise_directions())
    variances = np.array([max(variance[-1], stronger[-1]), variance[-1]])
    spreads = np.sqrt(variances + _probit(actual[:, -1]).var())
    low, high = ndtr(centre[-1] + spreads * ndtri([0.025, 0.975])).tolist()
    overall = float(rule.priors @ per_class)
    low = min(low, overall) if low > 2 * _TINY else 0.0
    return Estimate(per_class, (low, max(high, overall)))


def _probit(error: Floats | float) -> Floats:
    return ndtri(np.clip(error, _TINY, 1 - _TINY))


def _actual_errors(design: Design) -> Floats:
    """The errors of rules trained on simulated samples, by class and overall, (runs, k + 1)."""
    return actual_errors(
        mean_signal=design.mean_signal,
        contrast_signal=design.contrast_signal,
        n_variables=design.n_variables,
        n_sites=design.n_sites,
        sizes=design.sizes,
        priors=design.priors,
        runs=_RUNS,
        n_jobs=1,
    )


def _delta_method(signal: Signal, noise: Floats) -> tuple[Floats, Floats]:
    """The shift and variance of the probit errors, each class's and then the overall one.

    The shift continues the series to negative distances, since stopping at zero would make a weak
    signal look stronger, and removes the bias that its curvature gives a noisy argument.
    """
    # Far enough inside the possible Gram matrices for a step either way along each direction.
    inside = signal.raised(noise, _STEP).possible
    grams = inside + _STEP * np.concatenate([0 * noise[:1], noise, -noise])
    errors = _leading_errors(signal, grams)
    probits = _probit(np.c_[errors, errors @ signal.rule.priors])
    ahead, behind = np.split(probits[1:] - probits[0], 2)
    slopes = (ahead - behind) / (2 * _STEP)
    beyond = np.linalg.lstsq(
        noise.reshape(len(noise), -1).T, (signal.unbiased - signal.possible).ravel()
    )[0]
    # The continuation is straight, so the curvature fades along the directions that use it.
    curvature = np.exp(-(beyond**2) / 2) @ (ahead + behind) / _STEP**2
    return beyond @ slopes - curvature / 2, (slopes**2).sum(axis=0)


def _leading_errors(signal: Signal, grams: Floats) -> Floats:
    """The series' leading term, (designs, k), at Gram matrices (designs, blocks, k - 1, k - 1)."""
    points = signal.to_classes @ positive_power(grams, 0.5)
    return multiclass.epmc(
        n_variables=max(signal.means[0].shape[2], grams.shape[-1]),  # room for full rank
        n_sites=sum(means.shape[1] for means in signal.means),
        sizes=signal.rule.sizes,
        priors=signal.rule.priors,
        d2_mean=squared_distances(points[:, 0] @ points[:, 0].mT).clip(0),
        contrast_means=points[:, 1, :, None] if len(signal.means) > 1 else None,
        order=0,
    )
