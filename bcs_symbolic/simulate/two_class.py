"""The exact sampler for two classes, whose cost does not depend on sizes or sites.

After rotation and whitening, each block has a true mean difference delta, its estimate d and an
estimated precision X. The rule's error depends on three forms, summed over the blocks:
tr(d'X delta), tr(d'X d) and tr(d'X X d).
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from bcs_symbolic.runtime.engine.arguments import checked_probability, finite_number, whole_number
from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.runtime.error_rates.eigenbasis import Eigenbasis, for_every_run
from bcs_symbolic.runtime.noise import GROUP, Noise
from bcs_symbolic.simulate import checks
from bcs_symbolic.simulate.estimate import Estimate
from bcs_symbolic.simulate.runner import Progress, Runner, accuracy

_TOLERANCE = 1e-4
_NORMALS = 6  # that a block of one column takes


@dataclass(frozen=True)
class TwoClasses:
    """A checked two-class design."""

    n_variables: int
    n_sites: int
    sizes: Floats
    priors: Floats
    d2_mean: float
    spectrum: Floats
    accuracy: float

    @cached_property
    def _basis(self) -> Eigenbasis:
        df = (self.sizes.sum() - 2) * (self.n_sites - 1)
        return Eigenbasis(self.n_variables, df, self.accuracy)

    @property
    def width(self) -> int:
        return 32 + (4 * len(self._basis.counts) if self.n_sites > 2 else 0)

    def errors(self, noise: Noise) -> Floats:
        """Both classes' errors, (2, runs), averaged over the noise in the grand mean."""
        normals = noise.balanced_normal(2 * _NORMALS if self.n_sites == 2 else _NORMALS)
        forms = self._one_column(noise, self.d2_mean, normals[:_NORMALS])
        if self.n_sites == 2:
            forms += self._one_column(noise, self.spectrum.sum(), normals[_NORMALS:])
        elif self.n_sites > 2:
            forms += self._contrasts(noise)
        signal, distance, variance = forms
        (n1, n2), n = self.sizes, self.sizes.sum()
        shift = (n1 - n2) / (2 * n) * distance + np.log(self.priors[0] / self.priors[1])
        margins = np.array([n2 / n * signal + shift, n1 / n * signal - shift])
        return ndtr(margins / -np.sqrt((1 + 1 / n) * variance))

    def _one_column(self, noise: Noise, d2: float, normals: Floats) -> Floats:
        """Given d, X d is a chi-square's reciprocal times d plus a Student vector across d."""
        m, df, scale2 = self.n_variables, self.sizes.sum() - 2, (1 / self.sizes).sum()
        along = np.sqrt(d2) + np.sqrt(scale2) * normals[0]
        across2 = scale2 * noise.chi_square(m - 1, normals[1])
        gain = df / noise.chi_square(df - m + 1, normals[2])
        length2 = along * along + across2
        signal, stretch = np.sqrt(d2) * along, np.ones(1)
        if m > 1:
            divisor = noise.chi_square(df - m + 2, normals[3])
            signal += normals[4] * np.sqrt(d2 * across2 / divisor)
            stretch = 1 + (normals[4] ** 2 + noise.chi_square(m - 2, normals[5])) / divisor
        return gain * np.array([signal, length2, gain * length2 * stretch])

    def _contrasts(self, noise: Noise) -> Floats:
        """In X's eigenbasis a row of d counts only by its parts along and across delta's row."""
        gains, scale2 = self._basis.gains(noise), (1 / self.sizes).sum()
        m, columns = len(gains), self._basis.counts[:, None] * (self.n_sites - 1)
        if len(self.spectrum):
            frames = self._basis.frames(noise, len(self.spectrum))
            rows = for_every_run(noise, np.sqrt((frames**2 @ self.spectrum).sum(axis=2)))
            along = rows + np.sqrt(scale2) * noise.normal(m)
            signal = np.einsum("ir,ir,ir->r", gains, rows, along)
            length2 = along * along + scale2 * noise.chi_square(columns - 1, noise.normal(m))
        else:
            signal = np.zeros(noise.runs)
            length2 = scale2 * noise.chi_square(columns, noise.normal(m))
        length2 *= gains
        return np.array([signal, length2.sum(axis=0), np.einsum("ir,ir->r", gains, length2)])


def exact_error(
    *,
    n_variables: int,
    n_sites: int = 1,
    n1: int,
    n2: int,
    d2_mean: float,
    contrast_spectrum: ArrayLike = (),
    prior1: float = 0.5,
    population: int = 1,
    runs: int | None = None,
    tolerance: float | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Estimate:
    """The expected error of the two-class BCS rule on subjects from `population` (1 or 2).

    `d2_mean` is the squared Mahalanobis distance in the mean block, and `contrast_spectrum` holds
    the eigenvalues of the contrast block's signal. Sampling stops at a standard error of
    `tolerance` or after `runs` training sets, whichever comes first; with neither, at 1e-4.
    """
    m, u = whole_number("n_variables", n_variables), whole_number("n_sites", n_sites)
    prior1 = checked_probability("prior1", prior1)
    population = whole_number("population", population, most=2)
    counts = [whole_number("n1", n1), whole_number("n2", n2)]
    sizes, priors = checks.classes(2, counts, [prior1, 1 - prior1], m)
    spectrum = checks.contrast_spectrum(contrast_spectrum, m, u)
    d2 = finite_number("d2_mean", d2_mean, least=0)
    design = TwoClasses(m, u, sizes, priors, d2, spectrum, accuracy(runs, tolerance, _TOLERANCE))
    kernel = partial(_population_error, design, population)
    runner = Runner(kernel, design.width, seed, n_jobs, progress, GROUP)
    return runner.converge(runs, tolerance, _TOLERANCE).estimate()[0]


def _population_error(design: TwoClasses, population: int, noise: Noise) -> Floats:
    return design.errors(noise)[population - 1 : population]
