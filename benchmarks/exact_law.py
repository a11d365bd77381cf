"""Two classes past the series

Each time is per design, in a batch of random designs that the series does not answer, with classes
of 10 to 29. The peer is `simulate.exact_error` at a standard error of 0.0001, on the first ten.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bcs_evaluators import two_level
from bcs_symbolic.simulate import exact_error
from benchmarks.timing import Row, best_time


def run() -> Iterator[Row]:
    rng = np.random.default_rng(1)
    cases = [(u, True) for u in (1, 2, 3, 8, 100)] + [(1, False), (3, False)]
    for u, crowded in cases:
        count = 2000 if u == 1 else 200
        n1, n2 = rng.integers(10, 30, (2, count))
        m = n1 + n2 - 2 - rng.integers(0, 12, count) if crowded else rng.integers(1, 4, count)
        d2 = rng.uniform(0.3, 6 if crowded else 0.8, count)
        batch = {"n_variables": m, "n1": n1, "n2": n2, "d2_mean": d2}
        ours = best_time(partial(two_level.epmc, **batch, n_sites=u), 2) / count
        first = [{name: x[i].item() for name, x in batch.items()} for i in range(10)]
        peer = np.mean([best_time(partial(exact_error, **x, n_sites=u), 1) for x in first])
        kind = "a nearly singular estimate" if crowded else "a weak signal in few variables"
        yield Row(f"`epmc` at u = {u}, {kind}", ours, "sampler", peer, 30 if u == 1 else 10)
