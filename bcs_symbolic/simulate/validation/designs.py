"""Random two-class designs, for sweeping the evaluators against the exact sampler."""

from typing import Any

import numpy as np

Arguments = dict[str, Any]


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _design(rng: np.random.Generator, m: int, u: int, n1: int, n2: int, d2: float) -> Arguments:
    """Put the signal in the mean block, the contrasts or both, over up to four directions."""
    share = rng.choice([0, 1, rng.uniform()]) if u > 1 else 0
    rank = int(rng.integers(1, min(m, u - 1, 4) + 1)) if share else 0
    return {
        "n_variables": m,
        "n_sites": u,
        "n1": n1,
        "n2": n2,
        "d2_mean": float(d2 * (1 - share)),
        "contrast_spectrum": (d2 * share * rng.dirichlet(np.ones(rank))).tolist(),
    }


def ordinary_design(rng: np.random.Generator) -> Arguments:
    """n from 16 to 300, m up to 0.75 n, u up to 500, D^2 from 0.3 to 16, splits up to 3:1."""
    n = round(_log_uniform(rng, 16, 300))
    n1 = int(rng.integers(np.ceil(n / 4), np.floor(3 * n / 4) + 1))
    m = int(rng.integers(1, int(0.75 * n) + 1))
    u = int(_log_uniform(rng, 1, 501))
    return _design(rng, m, u, n1, n - n1, _log_uniform(rng, 0.3, 16))


def extreme_design(rng: np.random.Generator) -> Arguments:
    """Classes down to one, m up to n - 2, u up to 5000, D^2 from 0 to 1000, lopsided priors."""
    n1 = int(_log_uniform(rng, 1, 120))
    n2 = max(3 - n1, n1 if rng.uniform() < 0.2 else int(_log_uniform(rng, 1, 120)))
    gap = int(_log_uniform(rng, 1, n1 + n2 - 1))
    m = max(1, rng.choice([gap, n1 + n2 - 1 - gap]).item())
    u = 1 if rng.uniform() < 0.25 else int(_log_uniform(rng, 2, rng.choice([10, 5000])))
    d2 = 0 if rng.uniform() < 0.05 else _log_uniform(rng, 0.01, 1000)
    prior1 = 0.5 if rng.uniform() < 0.5 else 1 / (1 + np.exp(rng.normal() * rng.choice([0.5, 4])))
    return _design(rng, m, u, n1, n2, d2) | {"prior1": float(prior1)}


def offset_design(rng: np.random.Generator) -> Arguments:
    """One huge class or many sites push the score far out, where only a heavy tail is left."""
    n1, n2 = int(_log_uniform(rng, 1, 30)), int(_log_uniform(rng, 20, 2000))
    m = max(1, n1 + n2 - 2 - int(_log_uniform(rng, 1, n1 + n2)))
    u = int(_log_uniform(rng, 1, 300))
    offset = m * u * (1 / n1 - 1 / n2)
    design = _design(rng, m, u, n1, n2, abs(offset) * rng.choice([0, _log_uniform(rng, 0.3, 3)]))
    return design | {"prior1": float(rng.choice([0.5, n1 / (n1 + n2), rng.uniform()]))}


def nearby_design(design: Arguments, rng: np.random.Generator) -> Arguments:
    """A valid design with some of its numbers changed, by a little or by much."""
    spread = rng.choice([0.03, 0.15, 0.7])

    def moved(value: float) -> float:
        return value * np.exp(spread * rng.normal()) if rng.uniform() < 0.4 else value

    def count(name: str, least: int, most: int) -> int:
        return int(np.clip(np.floor(moved(design[name]) + rng.uniform()), least, most))

    n1 = count("n1", 1, 10**5)
    n2 = count("n2", max(1, 3 - n1), 10**5)
    m, u = count("n_variables", 1, n1 + n2 - 2), count("n_sites", 1, 10**4)
    prior1 = design.get("prior1", 0.5)
    odds = moved(prior1 / (1 - prior1)) ** moved(1.0)
    return {
        "n_variables": m,
        "n_sites": u,
        "n1": n1,
        "n2": n2,
        "d2_mean": float(moved(design["d2_mean"])),
        "contrast_spectrum": [
            float(moved(x)) for x in design["contrast_spectrum"][: min(m, u - 1)]
        ],
        "prior1": float(np.clip(odds / (1 + odds), 1e-12, 1 - 1e-12)),
    }
