"""The distances that a pilot leaves plausible, at its own number of sites and at others.

The squared distance between two classes' estimated means, in units of their noise and with an
unbiased precision, has the law

    scale * chi2(noise / scale, signal / scale) * (df - 2) / chi2(df).

That is Hotelling's exact law for one block. For two blocks, or another number of sites, `scale`
and `df` match the variance. Solving it for the signal gives a confidence bound at any level.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import isnan
from typing import NamedTuple

import numpy as np
import scipy
from numpy.lib import NumpyVersion
from scipy.optimize import brentq
from scipy.special import ncfdtr
from scipy.stats import ncf

from bcs_symbolic.applied.data.distances import Signal, positive_power
from bcs_symbolic.applied.planning.costs import MOST_SITES
from bcs_symbolic.applied.planning.design import Design, estimated
from bcs_symbolic.runtime.engine.arguments import whole_number
from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.runtime.error_rates.sampler import coordinates

_LARGEST = 1e6  # of a noncentrality; the noise in the means is negligible long before
_OLD_SCIPY = NumpyVersion(scipy.__version__) < "1.15.0"


def _f_cdf(terms: float, df: float, signal: float, ratio: float) -> float:
    """The noncentral F law. `ncfdtr` is far quicker, but before SciPy 1.15 it can miss by 0.01."""
    if _OLD_SCIPY:
        with np.errstate(all="ignore"):  # its far tails raise flags on the way to 0
            return ncf.cdf(ratio, terms, df, signal)
    return ncfdtr(terms, df, signal, ratio)


class Distance(NamedTuple):
    """One pair's observed value, and the parameters of its law."""

    observed: float
    noise: float
    scale: float
    df: float

    def bound(self, level: float | None) -> float:
        """The signal at a confidence level, or for None its unbiased estimate."""
        if level is None:
            return self.observed - self.noise
        scale, terms = max(self.scale, self.observed / _LARGEST), self.noise / self.scale
        ratio = self.observed / scale / terms * self.df / (self.df - 2)

        def excess(signal: float) -> float:
            below = _f_cdf(terms, self.df, signal, ratio)
            return 1 - level - (0 if isnan(below) else below)

        if excess(0) >= 0:
            return 0.0
        return scale * brentq(excess, 0, 100 * (1 + terms * ratio), rtol=1e-8)


@dataclass(frozen=True, eq=False)
class PilotEvidence:
    """A pilot of `n_sites` sites, with `within` estimating Sigma0 - Sigma1.

    With `planned` sites it speaks of a study with that many, and of the mean block alone.
    """

    signal: Signal
    n_sites: int
    within: Floats
    planned: int | None = None
    _designs: dict[tuple[float | None, bool], Design] = field(default_factory=dict, init=False)
    _by_sites: dict[tuple[float | None, int], Floats] = field(default_factory=dict)

    def at_sites(self, n_sites: int) -> Design:
        if n_sites == self.n_sites and (n_sites == 1 or len(self.signal.means) > 1):
            return estimated(self.signal.design(), replace(self, planned=None))
        if self.n_sites == 1:
            raise ValueError(
                "a pilot with one site, or with its replicates averaged, cannot tell what another "
                "number of sites would give; that takes two sites or more"
            )
        moved = replace(self, planned=whole_number("the number of sites", n_sites, most=MOST_SITES))
        return estimated(moved.plausible(None, True), moved)

    def plausible(self, level: float | None, averaged: bool) -> Design:
        if (level, averaged) not in self._designs:
            signal = self._averaged if averaged or self.planned else self.signal
            if self.planned:
                design = _with_distances(signal, self._moved(level, self.planned))
                design = replace(design, n_sites=self.planned)
            else:
                law = partial(_over_blocks, [block.df for block in signal.rule.blocks])
                design = _with_distances(signal, _bounds(signal, law, level))
            self._designs[level, averaged] = design
        return self._designs[level, averaged]

    @cached_property
    def _averaged(self) -> Signal:
        return Signal.of(self.signal.rule._replace(blocks=self.signal.rule.blocks[:1]))

    @cached_property
    def _shares(self) -> tuple[Floats, Floats]:
        """The share of an average's variance that is within subjects, and its whitened axes."""
        whitener = self.signal.rule.blocks[0].whitener
        return np.linalg.eigh(whitener.T @ self.within @ whitener)

    def _moved(self, level: float | None, planned: int) -> Floats:
        """Step out from the pilot's sites. Another site never shortens a true distance."""
        way, extreme = (1, np.maximum) if planned > self.n_sites else (-1, np.minimum)
        for u in range(self.n_sites, planned + way, way):
            if (level, u) not in self._by_sites:
                d2 = _bounds(self._averaged, partial(self._reweighted, u), level)
                before = d2 if u == self.n_sites else self._by_sites[level, u - way]
                self._by_sites[level, u] = extreme(before, d2)
        return self._by_sites[level, planned]

    def _reweighted(self, u: int, gaps: list[Floats]) -> Distance:
        """The distance at u sites, by the gain in precision along each axis.

        A subject's average has covariance C at the pilot's sites and C + t W at u. Inverting the
        estimate of that sum would exaggerate the gains. For any number of variables,
        a inv(C^ + a t W^) is nearly unbiased if a = 1 - (1 + sum(gains)) / df; at t = 0, exactly.
        """
        (shares, axes), df = self._shares, self.signal.rule.blocks[0].df
        added, m = (self.n_sites / u - 1) * shares, len(shares)

        def excess(a: float) -> float:
            return 1 - (1 + (1 / (1 + a * added)).sum()) / df - a

        a = brentq(excess, 0, (1 - 1e-9) / max(1, -added.min()))
        gains = 1 / (1 + a * added)
        terms = gains * (gaps[0][0] @ axes) ** 2 * a / (1 - (1 + m) / df)
        gain = np.average(gains, weights=terms) if terms.any() else 1.0
        spread = gain**2 / (df - m + 1) + (1 - gain) ** 2 / (df * (self.n_sites - 1))
        return Distance(terms.sum(), gains.sum(), gain, max(1 / spread, 3))


def _bounds(signal: Signal, law: Callable[[list[Floats]], Distance], level: float | None) -> Floats:
    """Every pair's squared distance at this level, (k, k)."""
    sizes, d2 = signal.rule.sizes, np.zeros((len(signal.rule.sizes),) * 2)
    for i, j in zip(*np.triu_indices(len(sizes), 1), strict=True):
        unit = 1 / sizes[i] + 1 / sizes[j]
        contrast = (signal.to_classes[i] - signal.to_classes[j]) / unit**0.5
        gaps = [np.tensordot(contrast, means, 1) for means in signal.means]
        d2[i, j] = d2[j, i] = unit * law(gaps).bound(level)
    if level is not None:
        # Shorten any side that breaks a triangle, or the nearest design would lengthen the others.
        for via in range(len(d2)):
            d2 = np.minimum(d2, np.add.outer(*[np.sqrt(d2[via])] * 2) ** 2)
    return d2


def _over_blocks(dfs: list[int], gaps: list[Floats]) -> Distance:
    """From each block's difference of means, (columns, variables)."""
    observed = sum((gap**2).sum() for gap in gaps)
    spread = sum(
        (np.linalg.svd(gap, compute_uv=False) ** 4).sum() / (df - gap.shape[1] + 1)
        for gap, df in zip(gaps, dfs, strict=True)
    )
    df = observed**2 / spread if spread else np.inf
    return Distance(observed, sum(gap.size for gap in gaps), 1.0, min(df, sum(dfs)))


def _with_distances(signal: Signal, d2: Floats) -> Design:
    """The nearest design with these distances, shared between blocks as the signal's are."""
    back = signal.to_classes.T * signal.rule.sizes
    shape = signal.possible + 1e-6 * np.eye(len(back))  # where it has none, blocks share equally
    stretch = positive_power(-back @ d2 @ back.T / 2, 0.5) @ positive_power(shape.sum(axis=0), -0.5)
    roots = coordinates(stretch @ shape @ stretch.T, len(back))[:, :-1]
    return signal._replace(roots=roots).design()
