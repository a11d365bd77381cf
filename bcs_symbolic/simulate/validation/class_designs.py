"""Designs with k classes, in the terms of each evaluator and simulator, and random ones."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import helmert
from scipy.spatial.distance import pdist, squareform

from .designs import Arguments


class Population(NamedTuple):
    """Whitened class means, (k, variables) and (k, contrasts, variables), and the samples."""

    means: Any
    sizes: Any
    priors: Any = None
    n_sites: int = 1
    contrasts: Any = None

    @property
    def n_variables(self) -> int:
        return np.shape(self.means)[1]

    def for_study(self) -> Arguments:
        return {"means": self.means, "sizes": self.sizes, "priors": self.priors}

    def for_rates(self) -> Arguments:
        return self._samples() | {"d2": squareform(pdist(self.means, "sqeuclidean"))}

    def for_epmc(self) -> Arguments:
        signal = {"d2_mean": self.for_rates()["d2"], "contrast_means": self.contrasts}
        return self._samples() | signal | {"n_sites": self.n_sites}

    def for_class_errors(self) -> Arguments:
        signal = {"mean_signal": self.means, "contrast_signal": self.contrasts}
        return self._samples() | signal | {"n_sites": self.n_sites}

    def _samples(self) -> Arguments:
        return {"n_variables": self.n_variables, "sizes": self.sizes, "priors": self.priors}


def ordinary_population(rng: np.random.Generator) -> Population:
    """2 to 5 classes of 25 to 100 in up to 5 variables; the nearest pair has D^2 from 1 to 4."""
    k = rng.integers(2, 6)
    means = rng.normal(size=(k, rng.integers(1, 6)))
    means *= 2 ** rng.uniform() / pdist(means).min()
    return Population(means, np.round(25 * 4 ** rng.random(k)), rng.dirichlet(np.full(k, 10)))


def extreme_population(rng: np.random.Generator) -> Population:
    """Classes down to one, up to n - k variables, grids, close pairs, ties and lopsided priors."""
    k = rng.choice([2, 2, 3, 3, 3, 4, 4, 5, 6, 8])
    sizes = np.ceil(150 ** rng.uniform(0.2, 1) * rng.choice([1, 2, 20]) ** -rng.random(k))
    sizes[0] += 1
    n_variables = int(min(sizes.sum() - k + 1, 40) ** rng.uniform())
    rank = int(rng.integers(1, min(n_variables, k - 1) + 1))
    points = rng.normal(size=(k, rank))
    if rng.uniform() < 0.25:
        side = int(np.ceil(k ** (1 / rank)))
        points = np.array(np.unravel_index(range(k), [side] * rank), dtype=float).T
    points *= rng.choice([4, 40]) ** rng.uniform(-0.5, 1)
    if rng.uniform() < 0.2:
        points[1] = points[0] + rng.normal(size=rank) * 100 ** -rng.uniform()
    log_priors = rng.normal(size=k) * rng.choice([0, 0.4, 4])
    if rng.uniform() < 0.15:  # every boundary passes through one point
        log_priors = ((points - points.mean(axis=0) - rng.normal(size=rank)) ** 2).sum(axis=1) / 2
    priors = np.exp(np.maximum(log_priors - log_priors.max(), -60))
    means = np.pad(points, [(0, 0), (0, n_variables - rank)])
    return Population(means, sizes, priors / priors.sum())


def _amid_the_others(rng: np.random.Generator, k: int) -> np.ndarray:
    """A regular simplex or polygon, and its centre."""
    angles = 2 * np.pi * np.arange(k - 1) / (k - 1)
    rim = helmert(k - 1).T if rng.uniform() < 0.7 else np.c_[np.cos(angles), np.sin(angles)]
    return np.pad(rim, [(0, 1), (0, 0)])


def _collinear(rng: np.random.Generator, k: int) -> np.ndarray:
    return np.cumsum(rng.choice([1, 3]) ** rng.random((k, 1)), axis=0)


def _scattered(rng: np.random.Generator, k: int) -> np.ndarray:
    return rng.normal(size=(k, rng.integers(1, k)))


FAMILIES = {
    "a class amid the others": _amid_the_others,
    "ties": _scattered,
    "collinear means": _collinear,
    "one huge class": _scattered,
    "near twins": _scattered,
    "one small class": _scattered,
}


def structured_population(rng: np.random.Generator, family: str) -> Population:
    """One of FAMILIES, with 3 to 6 classes of 10 to 400 and a least D^2 from 0.1 to 30."""
    k = int(rng.integers(3, 7))
    points = FAMILIES[family](rng, k)
    points *= np.sqrt(0.1 * 300 ** rng.uniform()) / pdist(points).min()
    sizes = np.ceil(20 * 20 ** rng.uniform() * rng.choice([1, 2]) ** -rng.random(k))
    log_priors = rng.normal(size=k) * rng.choice([0, 0.3])
    if family == "a class amid the others" and rng.uniform() < 0.5:  # a few standard errors away
        points *= np.sqrt(rng.uniform(10, 100) / sizes[-1]) / pdist(points).min()
        priors = np.exp(np.eye(k)[-1] * rng.normal(scale=0.2))
        return Population(points, sizes, priors / priors.sum())
    if family == "one huge class":
        sizes = np.ceil(sizes / 4)
        sizes[0] = 3000
    elif family == "near twins":  # a few standard errors apart, with different priors
        step = rng.normal(size=points.shape[1])
        noise = 1 / sizes[0] + 1 / sizes[1]
        points[1] = points[0] + step / np.linalg.norm(step) * np.sqrt(rng.uniform(2, 30) * noise)
        log_priors = rng.normal(size=k) * 0.4
    elif family == "one small class":  # among weak signals
        points *= np.sqrt(rng.uniform(0.1, 1)) / pdist(points).min()
        sizes[0] = rng.integers(5, 25)
    elif family == "ties" or rng.uniform() < 0.5:  # the boundaries pass near one point
        meeting = points[-1] + rng.normal(size=points.shape[1]) * rng.choice([0, 0.5])
        log_priors = ((points - meeting) ** 2).sum(axis=1) / 2 * rng.choice([1, rng.uniform()])
    priors = np.exp(np.maximum(log_priors - log_priors.max(), -60))
    means = np.pad(points, [(0, 0), (0, int(12 ** rng.uniform(-0.6, 1)))])
    return Population(means, sizes, priors / priors.sum())


def neighbour(population: Population, rng: np.random.Generator) -> Population:
    """A valid design nearby, which keeps any ties and symmetry about half the time."""
    means, sizes, priors, _, contrasts = population
    k, m, step = len(sizes), population.n_variables, rng.choice([0.05, 0.3])
    factors = np.exp(step * rng.normal(size=k))
    match rng.integers(7):
        case 0:
            sizes = sizes * factors
        case 1:
            sizes = sizes * min(factors)
        case 2:
            priors = priors * factors
        case 3:
            means = means * factors[0]
        case 4:
            means = means + step * pdist(means).min() * rng.normal(size=(k, m)) * (means != 0)
        case 5:
            means, priors = means * factors[0], priors ** (factors[0] ** 2)
        case _:
            m = max(1, m + rng.choice([-1, 1]))
            means = np.pad(means, [(0, 0), (0, 1)])[:, :m]
            contrasts = None if contrasts is None else contrasts[..., :m]
    sizes, priors = np.maximum(np.round(sizes), 1), np.maximum(priors, 1e-100)
    if sizes.sum() - k < m:
        return population
    return Population(means, sizes, priors / priors.sum(), population.n_sites, contrasts)


def with_sites(rng: np.random.Generator, population: Population) -> Population:
    """Up to 200 sites, with part of the signal moved to two contrasts at most."""
    n_sites = int(200 ** rng.uniform(-0.3, 1))
    if n_sites < 2:
        return population
    shares = rng.dirichlet(np.ones(min(n_sites, 3)))
    turns = np.linalg.qr(rng.normal(size=(len(shares), *[population.n_variables] * 2)))[0]
    blocks = np.sqrt(shares)[:, None, None] * (population.means @ turns)
    return population._replace(
        means=blocks[0], n_sites=n_sites, contrasts=blocks[1:].swapaxes(0, 1)
    )
