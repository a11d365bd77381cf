"""The headline and posteriors of `assess`, against subjects whom the rule never saw.

`python -m studies.rule_choice` prints the figures in docs/data.md.
"""

from pathlib import Path

import numpy as np

from bcs_symbolic import from_long
from bcs_symbolic.applied.data.comparison import compare
from bcs_symbolic.applied.tables.dataset import Dataset

from .populations import POPULATIONS, Population

PARKINSON = Path(__file__).parents[2] / "shared" / "data" / "parkinson_replicated.csv"


def noise():
    return Population(np.random.default_rng(0).normal(size=(4000, 3, 4)), np.arange(4000) % 2)


def parkinson():
    data = from_long(PARKINSON, label="Status", subject="ID", site="Recording")
    return Population(data.X, data.y.astype(int))


def subjects(population, rows):
    X = population.X[rows].reshape(len(rows), -1, population.X.shape[-1])
    sites, variables = (tuple(map(str, range(size))) for size in X.shape[1:])
    return Dataset(X, population.y[rows], rows, sites, variables, variables)


def study(population, n, runs, rule=None):
    rng, found, sure = np.random.default_rng(1), [], []
    for _ in range(runs):
        rows = population.draw(n, rng)
        others = rng.permutation(np.setdiff1d(np.arange(len(population.y)), rows))[:4000]
        comparison = compare(subjects(population, rows), rule=rule)
        predictions = comparison.classify(subjects(population, others))
        y, estimate = population.y[others], comparison.headline
        wrong = predictions["class"].to_numpy() != y
        actual = estimate.priors @ (np.bincount(y, wrong) / np.bincount(y))
        low, high = estimate.interval
        gap = estimate.overall - actual
        found.append([actual, gap - comparison.correction, gap, low <= actual <= high])
        sure += [*~wrong[predictions.iloc[:, 2:].max(axis=1) > 0.95]]
    figures = dict(zip(["actual", "lowest", "bias", "coverage"], np.mean(found, 0), strict=True))
    return figures | {
        "standard error": np.std(found, axis=0)[2] / runs**0.5,
        "sure": len(sure) / runs / len(others),
        "right": np.mean(sure) if sure else np.nan,
    }


if __name__ == "__main__":
    loaders = POPULATIONS | {"noise": noise, "Parkinson": parkinson}
    for name, *design in [
        ("noise", 40, 200),
        ("nlswork", 40, 200),
        ("t(4)", 40, 100),
        ("breast cancer", 50, 100),
        ("spam7", 50, 100),
        *[("Parkinson", 64, 50, rule) for rule in ("free", None) if PARKINSON.exists()],
    ]:
        found = study(loaders[name](), *design)
        print(name, design, *(f"{key} {value:.1%};" for key, value in found.items()), flush=True)
