"""The chance that the one rule a study trains meets a goal, from simulated rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil, floor

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from bcs_symbolic.applied.planning.design import Design, blocks
from bcs_symbolic.applied.planning.goal import Goal
from bcs_symbolic.applied.planning.work import Work
from bcs_symbolic.runtime.designs import MAX_CLASSES, Block, BlockDesign, compound_symmetric
from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.runtime.error_rates.convergence import STANDARD_ERRORS
from bcs_symbolic.runtime.error_rates.sampler import Sampler, coordinates
from bcs_symbolic.runtime.noise import GROUP, LEAST_GROUPS, Noise
from bcs_symbolic.runtime.normal.cdf import normal_cdf
from bcs_symbolic.runtime.normal.orthant import against_rivals, rule_errors, three_class_errors
from bcs_symbolic.simulate import Estimate
from bcs_symbolic.simulate.many_classes import ONE_RULE, lattice_size
from bcs_symbolic.simulate.runner import Runner

_SCORES = np.linspace(-3.2, 3.2, 9)  # the normal scores of the levels at which a pilot is asked
_POPULATIONS = 512  # interpolated between those levels, all equally likely
_QUICK = 6  # classes; with more, the exact errors of one rule take milliseconds
_BLUR = 1 / 6  # noise this small beside the rules' spread moves a chance by at most 0.0033
_SAMPLE = 32  # rules that measure the noise of a rough integral


@dataclass(frozen=True, eq=False)
class Trials:
    """Free rules trained on `design`'s population. Nearby sizes share their random numbers.

    After a pilot each rule has a population of its own, at a level of `Design.plausible`.
    """

    design: Design
    goal: Goal
    work: Work

    def chance(self, sizes: ArrayLike) -> Estimate:
        *_, (_, chance) = self._stages(sizes)
        return chance

    def quantile(self, sizes: ArrayLike, level: float) -> tuple[Floats, float]:
        """The excess that a share `level` of rules stay within, and any standard error it has.

        It is positive just if `chance` is below `level`. Sampling stops once that is plain.
        """
        for excess, _ in self._stages(sizes):
            runs = len(excess)
            spread = (level * (1 - level) * runs * (1 - runs / self._most_runs)) ** 0.5
            # How far the count can be from its share of the final one. The constant is for skew.
            reach = STANDARD_ERRORS * spread + STANDARD_ERRORS**2 / 6 + 0.5
            rank, ordered = ceil(level * runs) - 1, np.sort(excess)
            if abs((excess <= 0).sum() - level * runs) > reach:
                return ordered[[rank]], ordered[rank] - ordered[max(floor(rank - spread), 0)]
        return ordered[[rank]], 0.0

    @property
    def _most_runs(self) -> int:
        """A chance is as accurate as one from this many independent rules."""
        k = self.design.n_classes
        if self.design.is_estimated or k > _QUICK:
            return 2**12
        return 2**16 if k == 2 else 2**14

    def _stages(self, sizes: ArrayLike) -> Iterator[tuple[Floats, Estimate]]:
        """The largest excess of ever more rules, and the share that have none."""
        sampler = Sampler(
            BlockDesign([*np.ravel(sizes)], self.design.priors, self._blocks), ONE_RULE, False
        )
        runner = Runner(
            partial(_excess, sampler, self.goal), sampler.width, 0, **self.work, group=GROUP
        )
        most, least = self._most_runs, max(self._most_runs // 4, LEAST_GROUPS * GROUP)
        early = [runs for runs in (GROUP, 4 * GROUP, 16 * GROUP, 64 * GROUP) if runs < least]
        chunks: list[Floats] = []
        for more in runner.stages([*early, *range(least, most + 1, most // 8)]):
            chunks += more
            shares = np.hstack([(chunk <= 0).reshape(GROUP, -1).mean(axis=0) for chunk in chunks])
            chance, runs = float(shares.mean()), GROUP * len(shares)
            variance = float(shares.var()) / max(len(shares) - 1, 1)
            yield np.hstack(chunks), Estimate(chance, variance**0.5, runs)
            if runs >= least and variance < chance * (1 - chance) / most:
                return

    @cached_property
    def _blocks(self) -> list[Block]:
        design = self.design
        if not design.is_estimated:
            return blocks(design)
        m, u = design.n_variables, design.n_sites
        levels = [design.plausible(level) for level in ndtr(_SCORES)]
        mean = _populations([x.mean_signal for x in levels], m, 1)
        contrast = _populations([x.contrast_signal for x in levels], m, u - 1)
        return compound_symmetric(m, u, mean, contrast)


def _populations(signals: list[Floats], m: int, columns: int) -> Floats:
    """One block's signal (classes, columns, variables, population), from its values at `_SCORES`.

    Distances are nearly linear in the score, so the roots of the Gram matrices are interpolated.
    """
    k, width = len(signals[0]), min(m, len(signals[0]) - 1)
    roots = []
    for signal in signals:
        vectors, lengths, _ = np.linalg.svd((signal[:-1] - signal[-1]).reshape(k - 1, -1), False)
        roots.append(vectors * lengths @ vectors.T)
    scores = ndtri((np.arange(_POPULATIONS) + 0.5) / _POPULATIONS)
    weights = [np.interp(scores, _SCORES, unit) for unit in np.eye(len(_SCORES))]
    root = np.tensordot(weights, roots, (0, 0))
    points = coordinates(root @ root, m * columns)[..., : m * columns]
    points = np.pad(points, [(0, 0), (0, 0), (0, -points.shape[-1] % width)])
    return np.moveaxis(points.reshape(_POPULATIONS, k, -1, width), 0, -1)


def _lattice_sizes(k: int) -> list[int]:
    """Ever more points for one rule's errors. The dearer the exact errors, the further they go."""
    sizes = [8, lattice_size(k)]
    if k > _QUICK:
        sizes.append(512)
    if k > MAX_CLASSES:
        sizes.append(4096)
    return sizes


def _excess(sampler: Sampler, goal: Goal, noise: Noise) -> Floats:
    """Each rule's largest excess. Beyond three classes it is rough where its sign is plain."""
    law, k = sampler.scores(noise), len(sampler.priors)

    def largest(rules: slice | np.ndarray, points: int | None) -> Floats:
        """From so many lattice points, or else exactly."""
        means, covariance = law[..., rules]
        if k == 3:
            errors = three_class_errors(means, covariance).T
        elif points:
            errors = rule_errors(means, covariance, noise.rng, points).T
        else:
            margins, spread = (x.T for x in against_rivals(means, covariance))
            if (spread.diagonal(0, 2, 3) <= 0).any():  # lost to rounding beside a remote class
                return largest(rules, levels[1])
            errors = 1 - normal_cdf(margins, spread)
        return goal.excess(errors, sampler.priors).max(axis=1)

    levels = _lattice_sizes(k)
    if k <= 3:
        return largest(slice(None), levels[0])
    excess, close = np.empty(noise.runs), np.arange(noise.runs)
    for points in levels:
        excess[close] = largest(close, points)
        some = close[:: ceil(len(close) / _SAMPLE)]
        deviation = np.sqrt(np.mean((largest(some, points) - excess[some]) ** 2) / 2)
        spread = np.ptp(np.quantile(excess, [ndtr(-0.5), ndtr(0.5)]))
        close = close[abs(excess[close]) < 3 * deviation]
        if not len(close) or (k > _QUICK and deviation < _BLUR * spread):
            return excess
    if k > MAX_CLASSES:
        raise ValueError(
            f"with {k} classes the trained rules' errors differ here by about {spread:.0e}, "
            "too little to tell which meet the target; plan for the expected error instead"
        )
    excess[close] = largest(close, None)
    return excess
