"""The derived moments of the Gram estimate, against samples."""

import numpy as np
import pytest

from bcs_symbolic.applied.data.distances import Signal, _gram_covariance
from bcs_symbolic.applied.data.rule import Sample, split


@pytest.mark.parametrize(("u", "m"), [(3, 6), (4, 2)])
@pytest.mark.every(2)
def test_the_gram_estimate_varies_as_derived(u, m):
    rng, y, runs = np.random.default_rng(0), np.repeat([0, 1, 2], [6, 10, 8]), 1500
    means = rng.normal(size=(3, u, m))
    grams, predicted = [], []
    for _ in range(runs):
        signal = Signal.of(Sample(split(means[y] + rng.normal(size=(24, u, m))), y, None, 0).fit())
        grams.append(signal.unbiased[1].ravel())
        df = signal.rule.blocks[1].df
        predicted.append(_gram_covariance(signal.means[1], signal.unbiased[1], df))
    centred = np.array(grams) - np.mean(grams, axis=0)
    gaps = centred[:, :, None] * centred[:, None] - predicted
    assert (abs(gaps.mean(axis=0)) < 4 * gaps.std(axis=0) / runs**0.5).all()
