"""A study's design: its shape, its sizes, and the class means in whitened coordinates."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular

from bcs_symbolic.applied.planning.bayes import bayes_errors
from bcs_symbolic.runtime.designs import Block, compound_symmetric
from bcs_symbolic.runtime.engine.arguments import checked_probability, finite_number, whole_number
from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.runtime.error_rates.sampler import compressed
from bcs_symbolic.simulate import checks
from bcs_symbolic.simulate.signals import checked_signals

RULES = ("free", "constant", "flat")

_LARGEST_SIGNAL = 1e50  # in standard deviations; its powers must stay within floating point


class Evidence(Protocol):
    """What a pilot says about its population. The designs have the pilot's sizes."""

    def plausible(self, level: float, averaged: bool) -> "Design": ...

    def at_sites(self, n_sites: int) -> "Design": ...


class HasDesign(Protocol):
    @property
    def design(self) -> "Design": ...


@dataclass(frozen=True, kw_only=True, eq=False, repr=False, init=False)
class Design:
    """k normal classes, measured on `n_variables` variables at each of `n_sites` sites.

    The signals are the class means after the Helmert rotation and whitening, in any orthonormal
    coordinates: `mean_signal` is (k, variables) and `contrast_signal` is (k, contrasts, variables).
    Coordinates left out are zero. They are stored relative to the first class, in as few
    coordinates as they need. `sizes` counts training subjects, and `priors=None` means equal.

    A pilot's design also knows how uncertain its distances are, and so do its resized copies.
    """

    n_variables: int
    n_sites: int
    sizes: tuple[int, ...]
    priors: tuple[float, ...]
    mean_signal: Floats
    contrast_signal: Floats
    # Not fields: a design that is rebuilt from the numbers above is taken as known.
    _evidence: ClassVar[Evidence | None] = None
    _rule: ClassVar[str] = "free"  # the design is the evidence's, `under` this rule

    def __init__(
        self,
        *,
        n_variables: int,
        n_sites: int = 1,
        sizes: ArrayLike,
        mean_signal: ArrayLike,
        contrast_signal: ArrayLike | None = None,
        priors: ArrayLike | None = None,
    ) -> None:
        m, u = whole_number("n_variables", n_variables), whole_number("n_sites", n_sites)
        mean, contrast = checked_signals(mean_signal, contrast_signal, m, u)
        sizes, priors = checks.classes(len(mean), sizes, priors, m)
        vars(self).update(
            n_variables=m,
            n_sites=u,
            sizes=tuple(map(int, sizes)),
            priors=tuple(priors.tolist()),
            mean_signal=_stored(mean),
            contrast_signal=_stored(contrast),
        )

    @classmethod
    def two_class(
        cls,
        *,
        n_variables: int,
        n_sites: int = 1,
        sizes: ArrayLike,
        d2_mean: float,
        d2_contrast: float | None = None,
        contrast_spectrum: ArrayLike | None = None,
        priors: ArrayLike | None = None,
    ) -> "Design":
        """Two classes, from their squared Mahalanobis distance.

        `d2_mean` is the part between the site averages. The rest lies in differences between
        sites: `d2_contrast` along one direction, or the eigenvalues `contrast_spectrum`.
        """
        m, u = whole_number("n_variables", n_variables), whole_number("n_sites", n_sites)
        if d2_contrast is not None:
            if contrast_spectrum is not None:
                raise ValueError("give d2_contrast or contrast_spectrum, not both")
            if finite_number("d2_contrast", d2_contrast, least=0) > 0 and u == 1:
                raise ValueError("d2_contrast must be zero at n_sites = 1, which has no contrasts")
            contrast_spectrum = [d2_contrast]
        given = () if contrast_spectrum is None else contrast_spectrum
        contrast = np.diag(np.sqrt(checks.contrast_spectrum(given, m, u)))
        return cls(
            n_variables=m,
            n_sites=u,
            sizes=sizes,
            priors=priors,
            mean_signal=np.sqrt(finite_number("d2_mean", d2_mean, least=0)) * np.array([[0], [1]]),
            contrast_signal=np.array([0 * contrast, contrast]),
        )

    @classmethod
    def from_population(
        cls,
        *,
        means: ArrayLike,
        sigma0: ArrayLike,
        sigma1: ArrayLike,
        sizes: ArrayLike,
        priors: ArrayLike | None = None,
    ) -> "Design":
        """Classes with `means` (classes, sites, variables).

        `sigma0` is the variables' covariance at one site, and `sigma1` that between two sites.
        """
        means = checks.class_means(means)
        _, u, m = means.shape
        between, within = checks.block_covariances(sigma0, sigma1, m, u)
        shifts = means - means[0]
        # A reflection of the sites gives orthonormal contrasts without a u x u matrix.
        steps = shifts[:, 1:] - shifts[:, :1]
        contrasts = steps - steps.sum(axis=1, keepdims=True) / (u + np.sqrt(u))
        return cls(
            n_variables=m,
            n_sites=u,
            sizes=sizes,
            priors=priors,
            mean_signal=_whitened(np.sqrt(u) * shifts.mean(axis=1), between),
            contrast_signal=_whitened(contrasts, within),
        )

    @property
    def n_classes(self) -> int:
        return len(self.sizes)

    @cached_property
    def d2(self) -> Floats:
        """Squared Mahalanobis distances between the classes over all sites, (k, k)."""
        return _read_only(squared_distances(self._points))

    @cached_property
    def bayes_per_class(self) -> Floats:
        """Each class's error under the rule that knows the population."""
        return _read_only(bayes_errors(self.d2, np.array(self.priors)))

    @property
    def bayes_error(self) -> float:
        """The overall error of the rule that knows the population; no rule does better."""
        return float(self.bayes_per_class @ self.priors)

    def with_sizes(self, sizes: ArrayLike) -> "Design":
        """The same population, with other numbers of training subjects."""
        counts, _ = checks.classes(self.n_classes, sizes, self.priors, self.n_variables)
        vars(resized := copy(self)).update(sizes=tuple(map(int, counts)))
        return resized

    @property
    def is_estimated(self) -> bool:
        """Whether the distances come from a pilot."""
        return self._evidence is not None

    def plausible(self, level: float) -> "Design":
        """The design whose every distance the true one falls short of with chance `level`.

        So 0.1 and 0.9 span a pilot's 80% range. Known distances stay as they are.
        """
        level = checked_probability("level", level)
        if self._evidence is None:
            return self
        bound = self._evidence.plausible(level, self._rule == "constant")
        return bound.under(self._rule, self.sizes)

    def with_sites(self, n_sites: int) -> "Design":
        """A pilot's design at any number of sites. New sites share its classes' average shift."""
        if self._evidence is None:
            raise ValueError("only a pilot's design can change its sites; others come from a Study")
        moved = self._evidence.at_sites(whole_number("n_sites", n_sites))
        return moved.under(self._rule, self.sizes)

    def rule_dimension(self, rule: str) -> int:
        """The order of the covariance matrix that a rule inverts."""
        if not isinstance(rule, str) or rule not in RULES:
            raise ValueError(f"rule must be one of {', '.join(RULES)}, got {rule!r}")
        return self.n_variables * (self.n_sites if rule == "flat" else 1)

    def under(self, rule: str, sizes: ArrayLike | None = None) -> "Design":
        """The design on which the free rule errs as `rule` does on this one, at these sizes."""
        dimension = self.rule_dimension(rule)
        if rule == "free":
            return self if sizes is None else self.with_sizes(sizes)
        if sizes is None and sum(self.sizes) - self.n_classes < dimension:
            raise ValueError(
                f"the flat rule estimates the covariance of n_variables * n_sites = {dimension} "
                f"values, which needs {dimension + self.n_classes} subjects, but the sizes sum to "
                f"{sum(self.sizes)}"
            )
        seen = Design(
            n_variables=dimension,
            sizes=self.sizes if sizes is None else sizes,
            priors=self.priors,
            mean_signal=self._points if rule == "flat" else self.mean_signal,
        )
        return estimated(seen, self._evidence, rule if self._rule == "free" else self._rule)

    @property
    def _points(self) -> Floats:
        return np.hstack([self.mean_signal, self.contrast_signal.reshape(self.n_classes, -1)])

    def __repr__(self) -> str:
        pairs = self.d2[np.triu_indices(self.n_classes, 1)]
        span = " to ".join(dict.fromkeys(f"{d2:.4g}" for d2 in (pairs.min(), pairs.max())))
        priors = ", ".join(f"{prior:.3g}" for prior in self.priors)
        source = " from a pilot" if self.is_estimated else ""
        return (
            f"Design(n_variables={self.n_variables}, n_sites={self.n_sites}, sizes={self.sizes}, "
            f"priors=({priors}), d2={span}{source})"
        )


def estimated(design: Design, evidence: Evidence | None, rule: str = "free") -> Design:
    vars(marked := copy(design)).update(_evidence=evidence, _rule=rule)
    return marked


def checked_design(design: Design | HasDesign) -> Design:
    """The design itself, or a pilot's."""
    found = getattr(design, "design", design)
    if not isinstance(found, Design):
        raise ValueError(f"design must be a Design or a Pilot, got {type(design).__name__}")
    return found


def blocks(design: Design) -> list[Block]:
    """The population as the sampler takes it."""
    signals = design.mean_signal[:, None], design.contrast_signal
    return compound_symmetric(design.n_variables, design.n_sites, *signals)


def squared_distances(points: Floats) -> Floats:
    return np.array([((points - point) ** 2).sum(axis=1) for point in points])


def _stored(signal: Floats) -> Floats:
    """Storing a stored signal changes no bit, so a copied design simulates as its original does."""
    if np.abs(signal).max(initial=0) > _LARGEST_SIGNAL:
        raise ValueError(f"the class means must be within {_LARGEST_SIGNAL:g} standard deviations")
    signal = signal - signal[0]
    for axis in range(1, signal.ndim):
        smaller = compressed(signal, axis)
        signal = smaller - smaller[0] if smaller.shape != signal.shape else signal
    return _read_only(signal)


def _read_only(array: Floats) -> Floats:
    array.flags.writeable = False
    return array


def _whitened(values: Floats, covariance: Floats) -> Floats:
    if not values.size:
        return values
    rows = values.reshape(-1, len(covariance))
    root = np.linalg.cholesky(covariance)
    return solve_triangular(root, rows.T, lower=True).T.reshape(values.shape)
