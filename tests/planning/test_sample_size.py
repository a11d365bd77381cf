from dataclasses import asdict

import numpy as np
import pytest
from scipy.special import ndtr

from bcs_symbolic import Design, Study, cheapest_mix, expected_error, sample_size, target_chance
from bcs_symbolic.applied.planning import assurance
from bcs_symbolic.simulate import trained_rules

PLAIN = Design.two_class(n_variables=10, n_sites=4, sizes=(20, 20), d2_mean=3, d2_contrast=1)


def errors_by_step(design, last, rule="free"):
    """{sizes: (each class's error, overall)} at every valid step of the allocation."""
    table = {}
    for step in range(1, last + 1):
        sizes = tuple(int(step * size / min(design.sizes) + 0.5) for size in design.sizes)
        if sum(sizes) - len(sizes) >= design.rule_dimension(rule):
            answer = expected_error(design.with_sizes(sizes), rule=rule)
            table[sizes] = np.append(answer.per_class, answer.overall)
    return table


def first_meeting(table, target):
    part = slice(-1) if np.ndim(target) else slice(-1, None)
    return next(sizes for sizes, errors in table.items() if (errors[part] <= target).all())


@pytest.mark.parametrize("rule", ["free", "constant", "flat"])
@pytest.mark.every(3)
def test_agrees_with_trying_every_size(rule):
    design = Design.two_class(n_variables=4, n_sites=2, sizes=(15, 10), d2_mean=3, d2_contrast=1)
    table = errors_by_step(design, 60, rule)
    for errors in list(table.values())[::6]:
        for target in (errors[-1], errors[:-1], [1, errors[1] + 1e-4]):
            assert sample_size(design, target=target, rule=rule).sizes == first_meeting(
                table, target
            )


def test_a_class_can_dip_below_its_bayes_error_and_rise_again():
    design = Design.two_class(n_variables=10, n_sites=2, sizes=(40, 10), d2_mean=1)
    table = errors_by_step(design, 60)
    least = min(errors[0] for errors in table.values())
    curve = [errors[0] for errors in table.values()]
    assert least + 0.01 < min(curve[0], curve[-1], design.bayes_per_class[0])
    assert sample_size(design, target=[least, 1]).sizes == first_meeting(table, [least, 1])
    with pytest.raises(ValueError, match="Bayes error"):
        sample_size(design, target=[least - 0.001, 1])


def test_rounding_can_make_the_error_zigzag():
    design = Design.two_class(n_variables=5, n_sites=200, sizes=(22, 20), d2_mean=4)
    table = errors_by_step(design, 90)
    curve = np.array([errors[1] for errors in table.values()])
    assert (np.diff(curve[30:]) > 0).any()
    for limit in curve[30::3]:
        assert sample_size(design, target=[1, limit]).sizes == first_meeting(table, [1, limit])


@pytest.mark.parametrize(
    ("design", "gap"),
    [
        (PLAIN, 1e-6),
        (Design(n_variables=6, sizes=(5, 5, 5), mean_signal=2 * np.eye(3)), 0.03),
        (Design(n_variables=6, sizes=(5, 5, 5, 5), mean_signal=2 * np.eye(4)), 0.002),
    ],
)
def test_the_next_smaller_design_fails(design, gap):
    target = design.bayes_error + gap
    found = sample_size(design, target=target)
    smaller = found.with_sizes(np.subtract(found.sizes, 1))
    assert expected_error(found).overall <= target < expected_error(smaller).overall


def test_an_easy_target_takes_the_smallest_valid_design():
    assert sample_size(PLAIN, target=0.6).sizes == (6, 6)
    assert sample_size(PLAIN, target=0.6, rule="flat").sizes == (21, 21)


@pytest.mark.parametrize(
    ("arguments", "d2"),
    [
        ({"target": 0.15}, 4),
        ({"target": 0.15, "assurance": 0.5}, 4),
        ({"target": [0.15, 0.3]}, 4),
        ({"target": 0.18, "rule": "constant"}, 3),
    ],
)
def test_an_unreachable_target_gives_the_bayes_error(arguments, d2):
    with pytest.raises(ValueError, match=f"Bayes error.* {ndtr(-(d2**0.5) / 2):.4f} overall"):
        sample_size(PLAIN, **arguments)


@pytest.mark.parametrize("target", [0.25, [0.3, 0.35]])
def test_assurance_is_the_share_of_trained_rules_that_meet_the_target(target):
    design = Design.two_class(n_variables=5, sizes=(10, 10), d2_mean=3)
    found = sample_size(design, target=target, assurance=0.9)
    smaller = found.with_sizes(np.subtract(found.sizes, 1))
    chance = target_chance(found, target=target).mean
    assert target_chance(smaller, target=target).mean < 0.9 <= chance
    assert found.sizes > sample_size(design, target=target).sizes

    rng, (n, _), runs = np.random.default_rng(0), found.sizes, 5000
    centres = np.outer([0, 3**0.5], np.eye(5)[0])
    data = rng.normal(size=(runs, 2, n, 5)) + centres[:, None]
    means = data.mean(axis=2)
    residuals = (data - means[:, :, None]).reshape(runs, -1, 5)
    weights = np.linalg.solve(residuals.mT @ residuals, (means[:, 1] - means[:, 0])[..., None])
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    errors = ndtr(((centres - means.mean(axis=1)[:, None]) @ weights)[..., 0] * [1, -1])
    met = (errors <= target).all(axis=1) if np.ndim(target) else errors.mean(axis=1) <= target
    assert met.mean() == pytest.approx(chance, abs=4 * (0.09 / runs) ** 0.5)


@pytest.mark.parametrize(
    ("sizes", "target"),
    [
        ((20, 15, 25), [0.17, 1, 1]),
        ((20, 15, 25, 20), [0.23, 1, 1, 1]),
        ((300,) * 4, [0.185, 1, 1, 1]),
    ],
)
def test_chance_with_more_classes_agrees_with_exact_integration(sizes, target):
    from bcs_evaluators.multiclass import normal_cdf

    k, runs = len(sizes), 12_000
    design = Design(n_variables=4, sizes=sizes, mean_signal=2 * np.eye(k))
    means, covariance = trained_rules(**asdict(design), runs=runs, seed=1)
    rivals = np.eye(k)[1:] - np.eye(k)[0]
    errors = 1 - normal_cdf(limits=-means[:, 0] @ rivals.T, cov=rivals @ covariance @ rivals.T)
    chance, exact = target_chance(design, target=target), (errors <= target[0]).mean()
    assert 0.1 < exact < 0.9
    noise = np.hypot(chance.standard_error, (exact * (1 - exact) / runs) ** 0.5)
    assert chance.mean == pytest.approx(exact, abs=3.5 * noise)


@pytest.mark.parametrize(
    ("k", "size", "ordered"),
    [(4, 2000, False), (4, 300, True), pytest.param(7, 2000, False, marks=pytest.mark.slow)],
)
def test_rules_that_hardly_differ_are_not_blurred_by_integration(k, size, ordered):
    from bcs_evaluators.multiclass import normal_cdf

    study, runs = Study(n_classes=k, n_variables=k, effect_size=2, ordered=ordered), 2000
    design = study.design(n_sites=1, sizes=[size] * k)
    means, covariance = trained_rules(**asdict(design), runs=runs, seed=1)
    leads = np.array([row - np.delete(np.eye(k), i, axis=0) for i, row in enumerate(np.eye(k))])
    limits = np.einsum("ijc,ric->rij", leads, means)
    errors = 1 - normal_cdf(limits=limits, cov=leads @ covariance[:, None] @ leads.mT).mean(axis=1)
    chance = target_chance(design, target=np.quantile(errors, 0.9))
    assert chance.mean == pytest.approx(0.9, abs=4 * (0.09 / runs) ** 0.5)


@pytest.mark.slow
def test_a_chance_that_integration_would_blur_is_refused():
    study = Study(n_classes=9, n_variables=3, effect_size=2, ordered=True)
    design = study.design(n_sites=1, sizes=[10**5] * 9)
    assert target_chance(design, target=0.5).mean == 1
    with pytest.raises(ValueError, match="too little to tell"):
        target_chance(design, target=16 / 9 * ndtr(-1))


@pytest.mark.slow
def test_a_chance_has_the_standard_error_that_it_states(monkeypatch):
    design = Design(n_variables=3, n_sites=3, sizes=[15] * 3, mean_signal=2 * np.eye(3))
    runner, found = assurance.Runner, []
    for seed in range(30):
        monkeypatch.setattr(
            assurance, "Runner", lambda *given, seed=seed, **more: runner(*given[:2], seed, **more)
        )
        found.append(target_chance(design, target=0.2))
    chances, stated = np.array([(x.mean, x.standard_error) for x in found]).T
    assert 0.6 < chances.std(ddof=1) / stated.mean() < 1.4
    assert (stated <= 1.05 * (chances * (1 - chances) / 2**14) ** 0.5).all()


@pytest.mark.parametrize(
    ("k", "target", "level"), [(2, 0.2, 0.999), (3, 0.28, 0.5), (4, 0.35, 0.9)]
)
def test_an_assured_size_is_the_first_whose_chance_is_enough(k, target, level):
    design = Study(n_classes=k, n_variables=3, effect_size=1.5).design(n_sites=3, sizes=[5] * k)
    found = sample_size(design, target=target, assurance=level)
    smaller = found.with_sizes(np.subtract(found.sizes, 1))
    short, enough = (target_chance(x, target=target).mean for x in (smaller, found))
    assert short < level <= enough


def test_the_cheapest_mix_follows_the_costs():
    population = {"means": [[0, 0, 0], [1.5, 0, 0]], "sigma0": np.eye(3), "sigma1": 0.3 * np.eye(3)}
    shared = population | {
        "target": 0.201,
        "max_sites": 6,
        "rule": "constant",
        "allocation": (2, 1),
    }
    dear_subjects = cheapest_mix(**shared, subject_cost=100, site_cost=1)
    dear_sites = cheapest_mix(**shared, subject_cost=0, site_cost=1)
    assert dear_subjects.design.n_sites > dear_sites.design.n_sites
    assert dear_subjects.cost == min(cost for _, cost in dear_subjects.options)
    # One site has a Bayes error of 0.227.
    assert [design.n_sites for design, _ in dear_subjects.options] == [2, 3, 4, 5, 6]
    study = Study(n_variables=3, effect_size=1.5, correlation=0.3)
    for design, cost in dear_subjects.options:
        alone = study.design(n_sites=design.n_sites, sizes=(8, 4))
        assert design.sizes == sample_size(alone, target=0.201, rule="constant").sizes
        assert cost == sum(design.sizes) * (100 + design.n_sites)
    with pytest.raises(ValueError, match=r"even with 6 sites.*Bayes error"):
        cheapest_mix(**shared | {"target": 0.05}, subject_cost=1, site_cost=1)


@pytest.mark.parametrize(
    "arguments",
    [
        *({"target": bad} for bad in (0, 1, 20, np.nan, "0.2", None, [], [0.2], [0.2, [0.2]])),
        *({"target": 0.2, "assurance": bad} for bad in (0, 1, 90, True)),
    ],
    ids=str,
)
def test_bad_goals_are_refused_by_name(arguments):
    with pytest.raises(ValueError, match=f"^{list(arguments)[-1]} must"):
        sample_size(PLAIN, **arguments)


@pytest.mark.parametrize(
    ("k", "target"),
    [(4, [0.3, 0.25, 1, 1]), (5, 0.3), pytest.param(7, 0.4, marks=pytest.mark.slow)],
)
def test_glances_at_many_classes_agree_with_expected_error(k, target):
    study = Study(n_classes=k, n_variables=6, effect_size=2, correlation=0.3)
    found = sample_size(study.design(n_sites=4, sizes=[10] * k), target=target)
    for fewer, meets in (0, True), (1, False):
        error = expected_error(found.with_sizes(np.subtract(found.sizes, fewer)))
        assert np.all((error.per_class if np.ndim(target) else error.overall) <= target) == meets
