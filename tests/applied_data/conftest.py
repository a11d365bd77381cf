import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def subjects():
    """Draw BCS data with correlated variables of unequal scales, and Sigma1 far from zero."""

    def draw(sizes=(9, 12, 8), u=4, m=3, seed=0):
        rng = np.random.default_rng(seed)
        y = np.repeat(np.arange(len(sizes)), sizes)
        means = 0.5 * rng.normal(size=(len(sizes), u, m))
        own = rng.normal(size=(len(y), 1, m)) @ rng.normal(size=(m, m))
        noise = rng.normal(size=(len(y), u, m)) @ (np.eye(m) + 0.4)
        return (means[y] + own + noise) * np.arange(1, m + 1) + 10, y

    return draw


@pytest.fixture
def long(subjects):
    """A long frame of 16 subjects at 3 visits, and the array that it holds."""
    X, y = subjects(sizes=(8, 8), u=3, m=2)
    X = X.round(2)
    frame = pd.DataFrame(
        {
            "id": np.repeat([f"{i:03}" for i in range(16)], 3),
            "group": np.repeat(np.array(["control", "treated"])[y], 3),
            "visit": np.tile([1, 2, 10], 16),
            "grip force": X[:, :, 0].ravel(),
            "speed": X[:, :, 1].ravel(),
        }
    )
    return frame, X
