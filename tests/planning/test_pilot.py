import json
import pickle
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import ncf

from bcs_symbolic import cheapest_mix, expected_error, from_pilot, sample_size, target_chance
from bcs_symbolic.cli import main
from bcs_symbolic.simulate import actual_errors

RHO = np.array([0.1, 0.8, 0.5, 0.3])


def subjects(seed=0, n=20, u=3, shift=(1.5, 0.5, 0, 0)):
    rng, y = np.random.default_rng(seed), np.repeat(["control", "ill [b]"], n)
    X = (
        rng.normal(size=(2 * n, 1, 4)) * RHO**0.5
        + rng.normal(size=(2 * n, u, 4)) * (1 - RHO) ** 0.5
    )
    X[n:] += shift
    return X, y


def test_the_bounds_at_one_site_invert_hotellings_law():
    pilot = from_pilot(*subjects(u=1))
    statistic = 10 * pilot.raw_d2[0, 1] * 35 / (38 * 4)
    for level in 0.05, 0.5, 0.9:
        bound = pilot.design.plausible(level).d2[0, 1]
        assert ncf.sf(statistic, 4, 35, 10 * bound) == pytest.approx(level)


@pytest.mark.slow
def test_distances_at_other_sites_are_nearly_unbiased_and_their_bounds_hold():
    sites, count = (1, 2, 6), 200
    truth = np.array([(np.array([2.25, 0.25, 0, 0]) / (RHO + (1 - RHO) / u)).sum() for u in sites])
    pilots = [from_pilot(*subjects(seed)).design for seed in range(count)]
    moved = [[pilot.with_sites(u) for u in sites] for pilot in pilots]
    d2 = np.array([[design.d2[0, 1] for design in row] for row in moved])
    low = np.array([[design.plausible(0.1).d2[0, 1] for design in row] for row in moved])
    assert (abs(d2.mean(axis=0) - truth) < 4 * d2.std(axis=0) / count**0.5).all()
    assert (abs((low > truth).mean(axis=0) - 0.1) < 3 * (0.09 / count) ** 0.5).all()
    assert (np.diff(d2) > -1e-9).all()


def test_a_pilot_and_its_resized_design_carry_the_same_uncertainty():
    pilot, goal = from_pilot(*subjects(u=1)), {"target": 0.32}
    found = sample_size(pilot, **goal, assurance=0.9)
    resized = pickle.loads(pickle.dumps(pilot.design.with_sizes([100, 100])))
    assert sample_size(resized, **goal, assurance=0.9).sizes == found.sizes
    smaller = found.with_sizes(np.subtract(found.sizes, 1))
    assert target_chance(smaller, **goal).mean < 0.9 <= target_chance(found, **goal).mean
    assert expected_error(pilot).overall == expected_error(pilot.design).overall


def test_the_chance_is_the_average_over_plausible_populations():
    design = from_pilot(*subjects(u=1)).design
    levels = (np.arange(20) + 0.5) / 20
    direct = np.mean([target_chance(design.plausible(x), target=0.25).mean for x in levels])
    chance = target_chance(design, target=0.25)
    assert chance.mean == pytest.approx(direct, abs=3 * chance.standard_error)


@pytest.mark.parametrize(("k", "u", "m", "target"), [(3, 3, 3, 0.2), (4, 4, 2, 0.3)])
def test_so_it_is_with_several_classes_and_sites(k, u, m, target):
    rng, y = np.random.default_rng(0), np.arange(15 * k) % k
    X = rng.normal(size=(len(y), u, m)) + 0.6 * rng.normal(size=(k, u, m))[y]
    design, count, runs = from_pilot(X, y).design, 40, 256
    met = [
        actual_errors(**asdict(design.plausible((i + 0.5) / count)), runs=runs, seed=i)[:, -1]
        <= target
        for i in range(count)
    ]
    chance = target_chance(design, target=target)
    assert 0.1 < chance.mean < 0.9
    noise = np.hypot(chance.standard_error, (np.var(met, axis=1).mean() / np.size(met)) ** 0.5)
    assert chance.mean == pytest.approx(np.mean(met), abs=3.5 * noise)


def test_a_target_within_the_pilots_doubt_is_not_promised():
    pilot = from_pilot(*subjects())
    target = pilot.design.bayes_error + 0.01
    assert sample_size(pilot, target=target).sizes
    with pytest.raises(ValueError, match="larger pilot"):
        sample_size(pilot, target=target, assurance=0.9)


@pytest.mark.parametrize("shift", [0, 1e7])
def test_no_signal_and_an_enormous_one_have_ordered_bounds(shift):
    design = from_pilot(*subjects(shift=shift)).design
    for moved in design, design.with_sites(50):
        low, high = (moved.plausible(level).d2[0, 1] for level in (0.001, 0.999))
        assert low <= moved.d2[0, 1] < high < np.inf


def test_the_constant_rule_agrees_with_a_pilot_of_constant_means():
    X, y = subjects()
    free, constant = from_pilot(X, y).design, from_pilot(X, y, means="constant").design
    assert free.under("constant").plausible(0.2).d2 == pytest.approx(constant.plausible(0.2).d2)
    assert free.with_sites(5).d2 == pytest.approx(constant.with_sites(5).d2)
    with pytest.raises(ValueError, match="one site"):
        from_pilot(X[:, 0], y).design.with_sites(2)


@pytest.fixture
def plan(tmp_path):
    def run(options, data=None):
        X, y = data or subjects()
        n, u, m = X.shape
        frame = pd.DataFrame(X.reshape(-1, m)).add_prefix("x")
        frame = frame.assign(id=np.repeat(range(n), u), group=np.repeat(y, u))
        frame.assign(eye=np.tile(["left", "mid", "right"][:u], n)).to_csv(
            tmp_path / "pilot.csv", index=False
        )
        reading = "--label group --subject id --site eye"
        arguments = [
            "plan",
            "--pilot",
            str(tmp_path / "pilot.csv"),
            *f"{reading} {options}".split(),
        ]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    return run


def test_the_command_gives_a_size_and_its_range_in_the_pilots_names(plan):
    pilot, report = from_pilot(*subjects()), json.loads(plan("--target 0.2 --json").stdout)
    designs = pilot.design.plausible(0.9), pilot, pilot.design.plausible(0.1)
    few, size, many = (list(sample_size(design, target=0.2).sizes) for design in designs)
    assert few < size < many
    assert (report["sizes"], report["pilot"]["sizes_range"]) == (size, [few, many])
    text = plan("--target 0.2").stdout
    assert "ill [b]" in text and "left, mid, right" in text and "contradict" not in text
    assert f"{few[0]} + {few[1]} to {many[0]} + {many[1]}" in text


def test_the_command_weighs_subjects_against_sites(plan):
    options = "--target 0.2 --subject-cost 100 --site-cost 5 --max-sites 5 --allocation 1.5:1"
    report = json.loads(plan(f"{options} --rule constant --json").stdout)
    costs = {"subject_cost": 100, "site_cost": 5, "max_sites": 5, "allocation": (3, 2)}
    mix = cheapest_mix(from_pilot(*subjects()), target=0.2, rule="constant", **costs)
    assert (report["n_sites"], report["cost"]) == (mix.design.n_sites, mix.cost)


def test_the_command_says_when_held_out_mistakes_contradict_the_model(plan):
    X, y = subjects(n=150, u=1, shift=0)
    X[150:] = 5 * X[150:] + [4, 0, 0, 0]
    for options in "--sizes 50,50", "--target 0.01":  # also where the target is refused
        assert "contradict the model" in " ".join(plan(options, (X, y)).output.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--effect-size 1", "--effect-size describes a population"),
        ("--variables x9", "x9"),
        ("--allocation 1:1:1", "each of the 2 classes"),
        ("--priors 1:1:1", "--priors needs a number for each"),
        ("--study-sites 501", "500"),
        ("--study-sites 2 --subject-cost 1 --site-cost 1", "not both"),
    ],
)
def test_bad_options_are_named(plan, options, message):
    result = plan(f"--target 0.3 {options}")
    assert result.exit_code and message in result.output
