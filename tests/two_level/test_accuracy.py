"""The default two-class values against references, quadrature and simulation."""

import re
import tracemalloc

import mpmath
import numpy as np
import pytest
from scipy.special import ndtr, ndtri

from bcs_evaluators import blocks, two_level
from bcs_evaluators._runtime.error_rates import convergence, transforms, two_class_error
from bcs_evaluators.blocks import Block
from bcs_symbolic.simulate import exact_error
from bcs_symbolic.simulate.validation import Settings
from bcs_symbolic.simulate.validation.two_level import random_designs

NAMES = ["n_variables", "n_sites", "n1", "n2", "d2_mean", "contrast_spectrum", "prior1"]


def named(*values):
    return dict(zip(NAMES, values, strict=False))


def columns(rows):
    return {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}


@pytest.mark.parametrize("tolerance", [None, 1e-6, 1e-9])
def test_exact_references(reference, tolerance):
    design = columns(reference("two_level_exact"))
    error, auc, prior1 = (design.pop(name) for name in ("error", "auc", "prior1"))
    allowed = {"abs": tolerance or 2e-4, "rel": 0}
    assert two_level.epmc(**design, prior1=prior1, tolerance=tolerance) == pytest.approx(
        error, **allowed
    )
    assert two_level.auc(**design, tolerance=tolerance) == pytest.approx(auc, **allowed)


def test_the_papers_designs(reference):
    table = columns(reference("two_level_simulated"))
    misses = two_level.epmc(**{name: table[name] for name in NAMES[:5]}) - table["error"]
    assert len(misses) == 216
    assert (abs(misses) < 5e-5 + 4 * table["standard_error"]).all()


def test_the_price_of_fifty_variables():
    sizes, d2 = [30, 100, 250, 1000], (2 * ndtri(0.03)) ** 2
    errors = two_level.epmc(n_variables=50, n1=sizes, n2=sizes, d2_mean=d2, tolerance=1e-7)
    assert (errors / 0.03).round(3).tolist() == [8.408, 1.933, 1.308, 1.070]


@pytest.mark.slow
def test_one_variable_with_priors_against_quadrature():
    """At n1 + n2 = 3 the estimated variance is a squared normal, so this is a double integral."""
    log_odds, spread = mpmath.log(mpmath.mpf(3) / 7), mpmath.sqrt(1.5)

    def integrand(d, s):
        margin = 2 * 1.2 / 3 - d / 6 + log_odds * s * s / d
        chance = mpmath.ncdf(-mpmath.sign(d) * margin / mpmath.sqrt(mpmath.mpf(4) / 3))
        return 2 * mpmath.npdf(s) * mpmath.npdf(d, 1.2, spread) * chance

    def over_s(d):
        return mpmath.fp.quad(lambda s: float(integrand(d, s)), [0, min(abs(d) ** 0.5, 1) * 3, 9])

    exact = mpmath.fp.quad(over_s, [-9, 0, 11])
    value = two_level.epmc(n_variables=1, n1=1, n2=2, d2_mean=1.44, prior1=0.3, tolerance=1e-8)
    assert value == pytest.approx(exact, abs=1e-7)


@pytest.mark.parametrize(
    "design",
    [
        (44, 2000, 15, 34, 8.0, [8.0], 0.5),
        (9, 429, 3, 22, 273.0, [], 0.5),
        (1, 1, 3, 1000, 3.345, [], 0.093),
        (2, 3, 2, 2, 1.0, [6.0, 2.0], 0.7),
        (3, 3, 10, 8, 0.85, [4.6, 3.8], 0.5),
        (22, 3, 14, 14, 0.7, [3.8, 7.6], 0.54),
        (6, 4, 35, 20, 1.5, [2.0, 0.5], 0.3),
        (3, 2, 30, 20, 1e12, [], 0.1),
    ],
    ids=str,
)
@pytest.mark.parametrize("population", [1, 2])
@pytest.mark.every(3)
def test_hard_designs_against_the_sampler(design, population):
    arguments = named(*design) | {"population": population}
    simulated = exact_error(**arguments, runs=2**17)
    assert abs(two_level.epmc(**arguments) - simulated.mean) <= 2e-4 + 4 * simulated.standard_error


def from_raw_data(listed, n1, n2, prior1, runs=20_000):
    """The error and AUC of the rule trained on observations, block by block."""
    rng, (margin, gap, variance) = np.random.default_rng(0), np.zeros((3, runs))
    for m, r, spectrum in listed:
        delta = np.zeros((m, r))
        delta[range(len(spectrum)), range(len(spectrum))] = np.sqrt(spectrum)
        samples = [rng.standard_normal((runs, size, m, r)) for size in (n1, n2)]
        first, second = samples[0].mean(axis=1) + delta, samples[1].mean(axis=1)
        residuals = np.concatenate([x - x.mean(axis=1, keepdims=True) for x in samples], axis=1)
        estimate = np.einsum("nsir,nsjr->nij", residuals, residuals) / (r * (n1 + n2 - 2))
        weights = np.linalg.solve(estimate, first - second)
        margin += (weights * (delta - (first + second) / 2)).sum(axis=(1, 2))
        gap += (weights * delta).sum(axis=(1, 2))
        variance += (weights**2).sum(axis=(1, 2))
    margin += np.log(prior1 / (1 - prior1))
    values = np.array([ndtr(-margin / variance**0.5), ndtr(gap / (2 * variance) ** 0.5)])
    return values.mean(axis=1), values.std(axis=1) / runs**0.5


@pytest.mark.parametrize(
    "listed",
    [
        [Block(3, 1, [2.0]), Block(3, 2, [1.0]), Block(3, 3, [2.5, 0.5])],
        [Block(6, 1, [3.0]), Block(2, 4, [1.5])],
        [Block(1, 1, [d2]) for d2 in (0.0, 0.3, 1.0, 2.0)],
        [Block(15, 2, [9.0, 1.0])],
    ],
    ids=["three levels", "covariates", "diagonal", "more variables than subjects"],
)
@pytest.mark.every(4)
def test_blocks_against_raw_data(listed):
    expected, errors = from_raw_data(listed, 7, 5, 0.4)
    design = {"blocks": listed, "n1": 7, "n2": 5, "tolerance": 1e-3}
    values = np.array([blocks.epmc(**design, prior1=0.4), blocks.auc(**design)])
    assert (abs(values - expected) < 1e-3 + 4 * errors).all()


def test_two_blocks_are_compound_symmetry():
    u = np.array([1, 2, 6])
    listed = [Block(n_variables=5, columns=1, spectrum=[2]), Block(n_variables=5, columns=u - 1)]
    for accuracy in {}, {"order": 2}:
        expected = two_level.epmc(n_variables=5, n_sites=u, n1=6, n2=9, d2_mean=2, **accuracy)
        assert blocks.epmc(blocks=listed, n1=6, n2=9, **accuracy) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ([], "one or more Block"),
        (Block(1, 1, [1]), "one or more Block"),
        ([Block(2, 0)], "must have a column"),
        ([Block(2), Block(2, 1, [1, 1])], r"blocks\[1\].spectrum has more"),
        ([Block(2, 1, 4)], "must list eigenvalues"),
        ([Block(2, 1.5)], r"blocks\[0\].columns must be a whole"),
        ([Block(17, 2)], "singular"),
    ],
)
def test_impossible_blocks(listed, message):
    with pytest.raises(ValueError, match=message):
        blocks.epmc(blocks=listed, n1=5, n2=5)


@pytest.mark.parametrize(
    "design",
    [(3, 1, 5, 5, 2.0), (3, 2, 5, 5, 2.0), (3, 4, 12, 12, 2.0, [1.0]), (900, 3, 460, 460, 2.0)],
)
@pytest.mark.every(3)
def test_a_refusal_gives_a_tolerance_that_can_be_met(design):
    with pytest.raises(ValueError, match="least that can") as refusal:
        two_level.epmc(**named(*design), tolerance=1e-13)
    least = float(re.findall(r"\S+", str(refusal.value))[-1])
    value = two_level.epmc(**named(*design), tolerance=least)
    assert least < 2e-5
    assert value == pytest.approx(two_level.epmc(**named(*design)), abs=2e-4)


def test_a_batch_gives_each_design_its_own_value_and_shows_progress():
    design = {"n_variables": [[1], [3], [8]], "n_sites": [1, 2, 3, 40], "n1": [[[5]], [[300]]]}
    calls = []
    values = two_level.epmc(**design, n2=9, d2_mean=2, progress=lambda *call: calls.append(call))
    for index in np.ndindex(values.shape):
        one = {name: np.broadcast_to(x, values.shape)[index] for name, x in design.items()}
        assert values[index] == pytest.approx(two_level.epmc(**one, n2=9, d2_mean=2), rel=1e-9)
    assert calls == sorted(calls)
    assert len(set(calls)) > 5
    assert calls[-1] == (24, 24)


def test_a_batch_can_be_interrupted_at_once():
    def stop(done, total):
        raise KeyboardInterrupt(done)

    with pytest.raises(KeyboardInterrupt) as caught:
        two_level.epmc(n_variables=8, n1=5, n2=5, d2_mean=np.ones(10**6), progress=stop)
    assert caught.value.args[0] < 1000


@pytest.mark.slow
def test_memory_does_not_grow_past_the_series():
    def peak(size):
        tracemalloc.start()
        two_level.epmc(n_variables=1, n1=5, n2=5, d2_mean=np.ones(size))
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found - 16 * size

    peak(32_000)  # whatever is set up once
    assert peak(64_000) < 1.2 * peak(32_000)


@pytest.mark.parametrize(
    "designs",
    [4, pytest.param(10, marks=pytest.mark.slow), pytest.param(300, marks=pytest.mark.slow)],
)
def test_the_search_breaks_no_bound(designs):
    report = random_designs(Settings(seed=7, designs=designs))
    assert report.passed, report.rows


LIMITS = convergence.TWO_CLASSES


@pytest.mark.parametrize(
    ("name", "zeroed", "design"),
    [
        (
            "TWO_CLASSES",
            LIMITS._replace(spare_df=0),
            (4, 540, 4, 2, 0.0, [0.010090042984824679], 6.518624434346094e-06),
        ),
        ("TWO_CLASSES", LIMITS._replace(signal_to_noise=0), (1, 1, 51, 24, 0.23279)),
        ("TWO_CLASSES", LIMITS._replace(margin=1e-9), (301, 126, 4, 390, 1800, [1248, 207], 0.52)),
        ("TERM_RATIO", 0, (22, 42, 11, 29, 2.2808, [0.0244, 0.147, 0.717, 0.0982], 0.11921)),
        ("SKEWNESS", 0, (2, 9, 5, 1, 0.0, [0.0328165, 0.0081277], 0.4598)),
    ],
)
def test_each_limit_is_needed(monkeypatch, name, zeroed, design):
    """These are the worst designs that a climb finds with that limit at zero."""
    truth = two_level.epmc(**named(*design), tolerance=7e-5)
    assert abs(two_level.epmc(**named(*design)) - truth) < 1.8e-4
    monkeypatch.setattr(transforms if name == "SKEWNESS" else two_class_error, name, zeroed)
    assert abs(two_level.epmc(**named(*design)) - truth) > 2.1e-4


@pytest.mark.parametrize(
    ("n_variables", "n1", "n2", "d2_mean", "d2_contrast", "prior1"),
    [
        (1, 1, 2, 36.65653778316664, 56.766210680204374, 0.4314492160751365),
        (2, 1, 3, 304.4935, 54.7974, 0.3087),
        (6, 8, 1, 36.1953, 59.0484, 0.323),
        (2, 3, 2, 34.3688, 105.6607, 0.1296),
    ],
)
def test_long_tails_leave_a_margin_of_two(n_variables, n1, n2, d2_mean, d2_contrast, prior1):
    design = {"n_variables": n_variables, "n_sites": 2, "n1": n1, "n2": n2, "prior1": prior1}
    design |= {"d2_mean": d2_mean, "d2_contrast": d2_contrast}
    assert abs(two_level.epmc(**design) - two_level.epmc(**design, tolerance=1e-7)) < 2e-4 / 2
