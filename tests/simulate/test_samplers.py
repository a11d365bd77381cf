import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.linalg import helmert

from bcs_evaluators import multiclass
from bcs_symbolic.runtime.designs import Block, BlockDesign
from bcs_symbolic.runtime.error_rates.measuring import measured
from bcs_symbolic.runtime.error_rates.sampler import Sampler
from bcs_symbolic.runtime.noise import GROUP
from bcs_symbolic.simulate import class_errors, exact_error, raw_error, raw_moments, trained_rules
from bcs_symbolic.simulate.runner import Runner


def population(k, u, m, seed=0):
    """A general BCS population, and its signals after rotation and whitening."""
    rng = np.random.default_rng(seed)
    between, within = (np.eye(m) + rng.normal(size=(m, m)) / (3 * m**0.5) for _ in range(2))
    between *= 2
    mean = rng.normal(size=(k, m)) / m**0.5
    contrast = rng.normal(size=(k, u - 1, m)) / (m * u) ** 0.5
    rotated = np.concatenate([(mean @ between.T)[:, None], contrast @ within.T], axis=1)
    sigma1 = (between @ between.T - within @ within.T) / u
    raw = {
        "means": helmert(u, full=True).T @ rotated + 3,
        "sigma0": within @ within.T + sigma1,
        "sigma1": sigma1,
    }
    return raw, {"mean_signal": mean, "contrast_signal": contrast, "n_variables": m, "n_sites": u}


def distances(signals):
    mean, contrast = (np.subtract(*signals[name]) for name in ("mean_signal", "contrast_signal"))
    return mean @ mean, np.linalg.svd(contrast, compute_uv=False) ** 2


def assert_agree(first, second):
    margin = 4 * np.hypot(first.standard_error, second.standard_error)
    assert np.all(np.abs(first.mean - second.mean) <= margin), (first, second)


def assert_near(estimate, truth):
    margin = 4 * estimate.standard_error + 1e-14  # some sums are exact but for rounding
    assert np.all(np.abs(estimate.mean - truth) <= margin), (estimate, truth)


def test_exact_sampler_reproduces_the_reference_table(reference):
    scores = []
    for seed, row in enumerate(reference("two_level_simulated")):
        counts = {name: int(row[name]) for name in ("n_variables", "n_sites", "n1", "n2")}
        result = exact_error(**counts, d2_mean=float(row["d2_mean"]), seed=seed)
        error = np.hypot(result.standard_error, float(row["standard_error"]))
        scores.append((result.mean - float(row["error"])) / error)
    assert np.abs(scores).max() < 4.5
    assert abs(np.mean(scores)) < 0.3
    assert 0.8 < np.std(scores) < 1.2


@pytest.mark.parametrize(("n1", "n2", "d2"), [(1, 2, 4.0), (12, 5, 1.5), (3, 8, 0.0)])
def test_one_variable_matches_its_closed_form(n1, n2, d2):
    # The rule errs when the estimated difference and the centred subject differ in sign.
    shared = (1 / n2 - 1 / n1) / 2
    covariance = [[1 / n1 + 1 / n2, shared], [shared, 1 + (1 / n1 + 1 / n2) / 4]]
    law = stats.multivariate_normal([d2**0.5, d2**0.5 / 2], covariance)
    marginals = stats.norm.cdf(0, law.mean, np.sqrt(np.diag(covariance)))
    truth = marginals.sum() - 2 * law.cdf([0, 0])
    assert_near(exact_error(n_variables=1, n1=n1, n2=n2, d2_mean=d2), truth)


@pytest.mark.parametrize(
    ("u", "m", "sizes"),
    [(1, 6, (1, 7)), (2, 3, (9, 5)), (3, 4, (2, 4)), (5, 3, (14, 6)), (4, 1, (3, 2))],
)
def test_two_class_samplers_agree_with_raw_data(u, m, sizes):
    raw, signals = population(2, u, m)
    d2_mean, spectrum = distances(signals)
    expected = raw_error(**raw, sizes=sizes, priors=(0.6, 0.4), runs=40_000)
    both = class_errors(**signals, sizes=sizes, priors=(0.6, 0.4), seed=1)
    design = {"n_variables": m, "n_sites": u, "n1": sizes[0], "n2": sizes[1], "prior1": 0.6}
    design |= {"d2_mean": d2_mean, "contrast_spectrum": spectrum, "tolerance": 3e-4}
    for index in (0, 1):
        one = exact_error(**design, population=index + 1)
        assert_agree(one, expected[index])
        assert_agree(one, both[index])


MANY_CLASSES = [
    (1, 12, (5, 6, 7)),
    (1, 1, (2, 2, 2, 2)),
    (2, 4, (5, 9, 7)),
    (3, 5, (2, 3, 3)),
    (7, 3, (8, 5, 11, 6)),
    (3, 2, (3, 4, 1, 6, 3, 4, 5, 2)),
]


@pytest.mark.parametrize(
    ("u", "m", "sizes", "runs"),
    [(*design, 20_000) for design in MANY_CLASSES]
    + [(3, 34, (20, 14, 25), 2000)]
    + [pytest.param(*design, 600_000, marks=pytest.mark.slow) for design in MANY_CLASSES]
    + [pytest.param(3, 34, (20, 14, 25), 60_000, marks=pytest.mark.slow)],
)
@pytest.mark.every(3)
def test_many_class_sampler_agrees_with_raw_data(u, m, sizes, runs):
    raw, signals = population(len(sizes), u, m)
    priors = np.linspace(1, 2, len(sizes)) / (1.5 * len(sizes))
    exact = class_errors(**signals, sizes=sizes, priors=priors, runs=2 * runs)
    assert_agree(exact[:-1], raw_error(**raw, sizes=sizes, priors=priors, runs=runs, seed=1))
    assert exact.mean[-1] == pytest.approx(priors @ exact.mean[:-1])


def test_constant_and_flat_rules_are_one_block_designs():
    raw, signals = population(3, 3, 2)
    sizes, mean = (6, 9, 5), signals["mean_signal"]
    everything = np.hstack([mean, signals["contrast_signal"].reshape(3, -1)])
    for rule, signal in (("constant", mean), ("flat", everything)):
        exact = class_errors(mean_signal=signal, n_variables=signal.shape[1], sizes=sizes)
        assert_agree(exact[:-1], raw_error(**raw, sizes=sizes, rule=rule, seed=1))


def test_extreme_designs():
    # Short of 1 only because of rare training sets, which a series cannot see.
    wide = exact_error(n_variables=44, n_sites=2000, n1=15, n2=34, d2_mean=8, contrast_spectrum=[8])
    assert wide.mean == pytest.approx(0.989, abs=1e-3)
    far = exact_error(n_variables=5000, n1=10**12, n2=10**12, d2_mean=300)
    assert far.mean == pytest.approx(stats.norm.sf(300**0.5 / 2), rel=1e-4, abs=0)
    blind = {"mean_signal": np.zeros((3, 0)), "n_variables": 3, "n_sites": 2000, "sizes": [2] * 3}
    assert_near(class_errors(**blind), 2 / 3)
    in_line = class_errors(mean_signal=np.arange(4)[:, None], n_variables=3, sizes=[10**9] * 4)
    bayes = stats.norm.sf(0.5) * np.array([1, 2, 2, 1, 1.5])
    # The expected error exceeds the Bayes error by a few times 1/n.
    assert np.all(np.abs(in_line.mean - bayes) < 4 * in_line.standard_error + 1e-8)


def test_raw_moments_match_inverse_wishart_means():
    u, m, (n1, n2) = 3, 2, (24, 12)
    raw, signals = population(2, u, m)
    d2_mean, spectrum = distances(signals)
    columns, d2 = np.array([1, u - 1]), np.array([d2_mean, spectrum.sum()])
    df = (n1 + n2 - 2) * columns
    q = df - m
    moments = raw_moments(**raw, sizes=(n1, n2), runs=40_000)
    assert_near(moments.mean_u, -df / (q - 1) @ (d2 + m * columns * (1 / n2 - 1 / n1)) / 2)
    squared = df**2 * (df - 1) / (q * (q - 1) * (q - 3))
    assert_near(moments.mean_v, squared @ (d2 + m * columns * (1 / n1 + 1 / n2)))


@pytest.mark.parametrize(("u", "m"), [(1, 7), (2, 2), (4, 3)])
@pytest.mark.every(3)
def test_trained_rules_have_the_law_of_raw_training_sets(u, m):
    raw, signals = population(2, u, m)
    means, covariance = trained_rules(**signals, sizes=(25, 15), runs=50_001, seed=1)
    assert means.shape == covariance.shape == (50_001, 2, 2)
    u_values, v_values = means[:, 0] @ [-1, 1], covariance @ [-1, 1] @ [-1, 1]
    du, dv = u_values - u_values.mean(), v_values - v_values.mean()
    moments = raw_moments(**raw, sizes=(25, 15), runs=50_000)
    samples = u_values, v_values, du * du, dv * dv, du * dv
    for estimate, sample in zip(vars(moments).values(), samples, strict=True):
        margin = 4 * np.hypot(estimate.standard_error, stats.sem(sample))
        assert abs(estimate.mean - sample.mean()) < margin


def test_nearby_sizes_share_their_random_numbers():
    _, signals = population(3, 4, 5)
    first, second = (trained_rules(**signals, sizes=[n] * 3, runs=2000) for n in (30, 31))
    assert np.corrcoef(first.means[:, 0, 0], second.means[:, 0, 0])[0, 1] > 0.99


TWO = {"n_variables": 3, "n_sites": 2, "n1": 5, "n2": 5, "d2_mean": 1.0}
MANY = {"mean_signal": np.eye(3), "n_variables": 3, "n_sites": 2, "sizes": (4, 4, 4)}
RAW = population(2, 3, 2)[0] | {"sizes": (3, 3)}


@pytest.mark.parametrize(
    ("simulator", "arguments", "cause"),
    [
        (exact_error, TWO | {"n_variables": 9}, "need 11 subjects"),
        (exact_error, TWO | {"n1": 4.5}, "n1 must be a whole number"),
        (exact_error, TWO | {"n2": True}, "n2 must be real"),
        (exact_error, TWO | {"d2_mean": -1}, "d2_mean must be at least 0"),
        (exact_error, TWO | {"d2_mean": np.nan}, "d2_mean must be real and finite"),
        (exact_error, TWO | {"contrast_spectrum": [1, 1]}, "contrast_spectrum has more"),
        (exact_error, TWO | {"prior1": 1}, "prior1"),
        (exact_error, TWO | {"population": 3}, "population"),
        (exact_error, TWO | {"tolerance": 0}, "tolerance"),
        (exact_error, TWO | {"runs": 0}, "runs"),
        (exact_error, TWO | {"seed": None}, "seed"),
        (class_errors, MANY | {"n_variables": 2}, "mean_signal has 3 columns"),
        (class_errors, MANY | {"contrast_signal": np.ones((3, 2, 1))}, "contrast_signal"),
        (class_errors, MANY | {"sizes": (4, 4)}, "sizes must have one entry"),
        (trained_rules, MANY | {"priors": (0.5, 0.5, 0.5)}, "sum to 1"),
        (raw_error, RAW | {"rule": "flat"}, "need 8 subjects"),
        (raw_error, RAW | {"rule": "best"}, "rule must be one of"),
        (raw_error, RAW | {"sigma0": [[1, 0], [1, 1]]}, "sigma0 must be symmetric"),
        (raw_error, RAW | {"sigma1": np.diag([0, 99])}, "sigma0 - sigma1 must be positive"),
        (raw_moments, population(3, 3, 2)[0] | {"sizes": (4, 4, 4)}, "two classes"),
    ],
)
def test_bad_input_is_named(simulator, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        simulator(**arguments)


@pytest.mark.parametrize("rank", [1, 30])
def test_a_binned_spectrum_gives_the_errors_of_the_whole(rank):
    """At the fewest variables, and the widest spectrum, that are ever put in bins."""
    rng, m = np.random.default_rng(0), 45
    means = rng.normal(size=(3, 2, rank)) * (1.5 / rank) ** 0.5
    design = BlockDesign([14, 15, 19], [0.2, 0.3, 0.5], [Block(m, 2, means)])
    whole, binned = (Sampler(design, accuracy, averaged=True) for accuracy in (1e-9, 0.01))
    assert (whole.bias, binned.bias) == (0, 4 / m**2)
    first, second = (
        Runner(x.errors, x.width, 0, 1, None, GROUP).moments(30_000).estimate()
        for x in (whole, binned)
    )
    noise = 3 * np.hypot(first.standard_error, second.standard_error)
    assert (abs(first.mean - second.mean) < binned.bias + noise).all()


def test_a_million_variables_at_three_sites_match_the_limit():
    m, signal = 10**6, 1.5 * np.eye(3)
    design = {"n_variables": m, "n_sites": 3, "sizes": [m] * 3}
    limit = multiclass.epmc(
        **design, d2_mean=4.5 * (1 - np.eye(3)), contrast_means=signal[:, None], order=0
    )
    simulated = class_errors(**design, mean_signal=signal, contrast_signal=signal[:, None])
    assert_allclose(simulated.mean[:-1], limit, atol=2e-5)


def test_any_blocks_agree_with_their_own_raw_data():
    rng, sizes, runs = np.random.default_rng(0), np.array([3, 5, 4]), 20_000
    blocks = [Block(m, r, rng.normal(size=(3, r, m)) / 2) for m, r in [(4, 1), (2, 3), (3, 2)]]
    labels, scores = np.repeat(range(3), sizes), 0
    for m, r, means in blocks:
        data = means[labels] + rng.normal(size=(runs, len(labels), r, m))
        centres = np.stack([data[:, labels == i].mean(axis=1) for i in range(3)], axis=1)
        residuals = (data - centres[:, labels]).reshape(runs, -1, m)
        precision = np.linalg.inv(residuals.mT @ residuals / (r * (len(labels) - 3)))
        gaps = (means + rng.normal(size=(runs, 3, r, m)))[:, :, None] - centres[:, None]
        scores = scores - (gaps @ precision[:, None, None] * gaps).sum(axis=(3, 4))
    wrong = scores.argmax(axis=2) != range(3)
    (errors,), bound = measured(BlockDesign(sizes, [1 / 3] * 3, blocks), 0.002)
    assert (abs(errors - wrong.mean(axis=0)) < bound + 3 * stats.sem(wrong)).all()
