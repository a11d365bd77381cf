"""Error estimates that assume no model: apparent, leave-one-subject-out and bootstrap."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv, ndtr, ndtri
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from bcs_symbolic.applied.data.covariance import SingularError, batches
from bcs_symbolic.applied.data.rule import Block, Codes, Rule, Sample
from bcs_symbolic.runtime.engine.functions import Floats

BOOTSTRAPS, _FEW_BOOTSTRAPS = 100, 10
# Shrunken rules are refitted up to this many subjects and multiplications: a few seconds.
_REFIT_SUBJECTS, _REFIT_WORK = 1000, 2e10
_ALWAYS_REFIT = 300  # with fewer subjects and many variables, the short cut is optimistic
_FOLDS = 20  # for a Pipeline with more subjects than are refitted one by one
_SINGULAR = 1e10  # an update that inflates the precision this much has lost a dimension


def class_errors(scores: Floats, codes: Codes) -> Floats:
    """The share of each class that is misclassified, counting a subject without scores."""
    return np.bincount(codes, _wrong(scores, codes)) / np.bincount(codes)


def _wrong(scores: Floats, codes: Codes) -> NDArray:
    return (scores.argmax(axis=1) != codes) | np.isnan(scores[:, 0])


def smoothed_errors(scores: Floats, codes: Codes) -> Floats:
    """Each class's error from a kernel estimate of its margins, which is steadier than a count.

    The bandwidth, (4 / n)^(1/3) robust standard deviations, is the best for a normal distribution
    function. The margins are drawn in by as much as the kernel spreads them.
    """
    own = codes[:, None] == np.arange(scores.shape[1])
    margins = scores[own] - np.where(own, -np.inf, scores).max(axis=1)
    errors = class_errors(scores, codes)
    for code, members in enumerate(own.T):
        found = margins[members & ~np.isnan(margins)]
        centre = np.median(found) if len(found) else 0
        if len(found) and (spread := np.median(abs(found - centre)) / ndtri(0.75)):
            width = (4 / len(found)) ** (1 / 3)
            right = ndtr((found + centre * (np.hypot(1, width) - 1)) / (width * spread))
            errors[code] = 1 - right.sum() / members.sum()
    return errors


def class_intervals(errors: Floats, sizes: Codes) -> Floats:
    """Clopper and Pearson's 95% limits for each class's error, (classes, 2).

    Their slack makes up for the correlation between held-out mistakes.
    """
    counts = np.array([errors, 1 - errors]) * sizes
    low, high = np.nan_to_num(betaincinv(counts, counts[::-1] + 1, 0.025))
    return np.c_[low, 1 - high]


def auc(scores: Floats, codes: Codes) -> float:
    """How often a subject of the second class outscores one of the first; unscored ones never."""
    odds = scores[:, 1] - scores[:, 0]
    odds = np.where(np.isnan(odds), np.where(codes, -np.inf, np.inf), odds)
    first, second = (np.sort(odds[codes == code]) for code in (0, 1))
    beaten = sum(first.searchsorted(second, side).sum() for side in ("left", "right")) / 2
    return float(beaten / (len(first) * len(second)))


def can_refit(sample: Sample) -> bool:
    n, _, m = sample.parts[0].shape
    work = n * m * sum(part.size + m * m for part in sample.parts)
    return (n <= _REFIT_SUBJECTS and work <= _REFIT_WORK) or n <= min(_ALWAYS_REFIT, 2 * m)


def held_out_scores(sample: Sample, rule: Rule) -> Floats:
    """Each subject's scores under the rule trained on the others; NaN if that is singular.

    Shrinkage moves with every subject, which no low-rank update can follow. Where refitting
    would be slow, its weight and target stay at their values in the whole sample.
    """
    if sample.shrinkage != 0 and can_refit(sample):
        return _by_refitting(sample, len(rule.sizes))
    own = sample.codes[:, None] == np.arange(len(rule.sizes))
    scores = np.log(rule.sizes - own if sample.priors is None else np.ones(own.shape) * rule.priors)
    for block, part in zip(rule.blocks, sample.parts, strict=True):
        white = block.white_means() / block.df**0.5
        for batch in batches(len(part), white.size):
            scores[batch] += _by_updating(block, white, part[batch], sample.codes[batch], rule)
    return scores


def _by_refitting(sample: Sample, k: int) -> Floats:
    subjects = np.arange(len(sample.codes))
    scores = np.full((len(subjects), k), np.nan)
    for i in subjects:
        with suppress(SingularError):
            rule = sample.take(np.delete(subjects, i)).fit()
            scores[i] = rule.scores([part[i : i + 1] for part in sample.parts])[0]
    return scores


def pipeline_folds(n: int) -> int:
    return n if n <= _REFIT_SUBJECTS else _FOLDS


def pipeline_scores(pipeline: Pipeline, X: ArrayLike, y: NDArray, codes: Codes) -> Floats:
    """Held-out scores with every step refitted, since any of them may learn from a subject."""
    folds = codes.argsort(kind="stable").argsort() % pipeline_folds(len(codes))
    scores = np.full((len(codes), codes.max() + 1), np.nan)
    for fold in range(folds.max() + 1):
        kept, out = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        with suppress(SingularError):
            fitted = clone(pipeline).fit(_subjects(X, kept), y[kept])
            scores[out] = fitted.predict_log_proba(_subjects(X, out))
    return scores


def _subjects(X: Any, rows: Codes) -> Any:
    """Some rows, in the same kind of container: a step may select columns by name."""
    if not hasattr(X, "shape"):
        return [X[row] for row in rows]
    is_frame = hasattr(X, "take") and not isinstance(X, np.ndarray)
    return X.take(rows) if is_frame else X[rows]


def _by_updating(block: Block, means: Floats, part: Floats, codes: Codes, rule: Rule) -> Floats:
    """One block's held-out scores, in coordinates where the whole sample's scatter is I.

    Removing a subject with residual e leaves I - c e'e. Woodbury's identity inverts that in
    as many dimensions as e has columns, when those are fewer than the variables.
    """
    n, r, m = part.shape
    residuals = (part - block.means.take(codes, axis=0)).reshape(-1, m) @ (
        block.whitener / block.df**0.5
    )
    residuals = residuals.reshape(n, r, m)
    stretch = (rule.sizes / (rule.sizes - 1))[codes, None, None]
    gaps = (residuals + means.take(codes, axis=0))[:, None] - means
    gaps[np.arange(n), codes] = stretch * residuals
    lost = np.sqrt(stretch * (1 - block.shrinkage)) * residuals
    update = lost @ lost.mT if r < m else lost.mT @ lost
    # The small excess over I keeps an exactly singular update from raising.
    left = (1 + 1e-14) * np.eye(min(r, m)) - update
    inverse = 1 / left if min(r, m) == 1 else np.linalg.inv(left)
    rows, distances = gaps.reshape(n, -1, m), 0.0
    if r < m:
        rows, distances = rows @ lost.mT, np.einsum("nkrm,nkrm->nk", gaps, gaps)
    pair = (x.reshape(n, len(means), -1) for x in (rows @ inverse, rows))
    distances += np.einsum("nkx,nkx->nk", *pair)
    singular = abs(inverse.diagonal(0, 1, 2)).max(axis=1, keepdims=True) > _SINGULAR
    return np.where(singular, np.nan, -(block.df - r) / 2 * distances)


def bootstrap_optimism(sample: Sample, rule: Rule) -> tuple[Floats, int]:
    """Efron's optimism of each class's apparent error, and the number of resamples within classes.

    It has a row for each resample whose covariance has an inverse. In a large sample nearly all of
    a row is the luck of drawing the whole rule's own mistakes, whose mean is zero. Where a few rows
    without that luck are as accurate as `BOOTSTRAPS` with it, those are the answer.
    """
    rng, codes = np.random.default_rng(0), sample.codes
    members = [np.flatnonzero(codes == code) for code in range(len(rule.sizes))]
    own = _wrong(rule.scores(sample.parts), codes)
    apparent = np.bincount(codes, own) / rule.sizes
    aim = apparent * (1 - apparent) / rule.sizes / BOOTSTRAPS
    rows, luck = [], []
    for tried in range(1, BOOTSTRAPS + 1):
        drawn = np.concatenate([x[rng.integers(len(x), size=len(x))] for x in members])
        counts = np.bincount(drawn, minlength=len(codes))
        with suppress(SingularError):
            refitted = sample.take(np.repeat(np.arange(len(codes)), counts)).fit()
            wrong = _wrong(refitted.scores(sample.parts), codes)
            rows.append(np.bincount(codes, wrong * (1 - counts)) / rule.sizes)
            luck.append(np.bincount(codes, own * (1 - counts)) / rule.sizes)
        if tried == len(rows) == _FEW_BOOTSTRAPS:
            steady = np.subtract(rows, luck)
            # The variance is doubled, since it comes from so few.
            if (2 * steady.var(axis=0, ddof=1) / tried < aim).all():
                return steady, tried
    return np.array(rows), BOOTSTRAPS


def effective_size(rule: Rule) -> float:
    """The number of trials whose proportion is as noisy as a prior-weighted error rate."""
    return float(1 / (rule.priors**2 / rule.sizes).sum())


def held_out_interval(error: float, rule: Rule) -> tuple[float, float]:
    """A 95% interval for the actual error, from the leave-one-out error alone.

    These are Jeffreys' limits, widened twice. Held-out mistakes are correlated, because each
    subject helps to train the others' rules; for normal scores that adds up to φ(z)²/n to the
    variance, where Φ(z) is the error. And a nearly singular covariance makes the rule unstable.
    """
    squared_density = np.exp(-(ndtri(error) ** 2)) / (2 * np.pi)
    excess = squared_density / (error * (1 - error)) if 0 < error < 1 else 0
    trials, chance = effective_size(rule) / (1 + excess), 1 - rule.priors.max()
    # Without a signal leave-one-out can run far above chance; the rule itself does not.
    rates = np.array([min(error, chance)] * 2 + [error] * 2)
    quantiles = betaincinv(
        rates * trials + 0.5, (1 - rates) * trials + 0.5, [0.025, 0.5, 0.5, 0.975]
    )
    limits, centres = ndtri(quantiles[[0, 3]]), ndtri(quantiles[1:3])
    lead = (ndtri(chance) - centres).clip(0)
    swing = lead * np.expm1(ndtri([0.975, 0.025]) * _instability(rule.blocks[0]))
    low, high = ndtr(centres + np.hypot(limits - centres, swing) * [-1, 1])
    return float(min(low, error)), float(max(high, error))


def _instability(block: Block) -> float:
    """The standard deviation of the log ratio of the held-out and actual leads over chance.

    With q spare degrees of freedom, each lead varies like the root of a χ²(q + 1), to the extent
    that noise in the covariance sets the rule's direction. Simulation shows them moving in
    opposite directions, so the deviations add.
    """
    m = block.means.shape[2]
    return 0.0 if block.shrinkage else float(np.sqrt(2 * m / block.df / (block.df - m + 1)))
