"""How often a study planned from a pilot, at assurance 0.9, misses its target on normal data."""

import numpy as np
import pytest

from bcs_symbolic import from_pilot
from bcs_symbolic.applied.data.pilots import contradiction
from studies.pilot_promise import CASES, outcome


def test_at_most_a_tenth_of_pilots_lead_to_a_broken_promise():
    promised, missed = outcome(CASES[0], strata=10, each=31)
    assert promised > 0.15
    _, if_taken_as_known = outcome(CASES[0], strata=6, each=11, known=True)
    assert missed <= 0.1 < if_taken_as_known


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_promise_holds_on_every_design(case):
    assert outcome(case, 20)[1] <= 0.1 + 2 * (0.09 / 500) ** 0.5


def false_alarms(case, pilots):
    rng = np.random.default_rng(0)
    samples = (case.draw(rng) for _ in range(pilots))
    return np.mean([bool(contradiction(*data, from_pilot(*data).design)) for data in samples])


@pytest.mark.parametrize("shift", [0, 2])
def test_normal_pilots_seldom_contradict_the_model(shift):
    assert false_alarms(CASES[0]._replace(shifts=[[0], [shift]]), 40) <= 0.05
