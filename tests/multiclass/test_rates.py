"""`multiclass.rates` against reference values, other routes and exact results."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr

from bcs_evaluators import ExpansionWarning, multiclass, published
from bcs_symbolic.simulate.validation.class_designs import Population


def random_population(k, seed=0, n_variables=8):
    rng = np.random.default_rng([k, seed])
    means = rng.normal(scale=2 / np.sqrt(n_variables), size=(k, n_variables))
    return Population(means, rng.integers(60, 200, k), rng.dirichlet(np.full(k, 10)))


def two_classes(d2):
    return [[0, d2], [d2, 0]]


@pytest.mark.filterwarnings("ignore::bcs_evaluators.ExpansionWarning")
@pytest.mark.parametrize("order", [1, None])
def test_reference_values(reference, order):
    for row in reference("multiclass_first_order"):
        gram, sizes, priors = (np.array(row[x].split(), float) for x in ("gram", "sizes", "priors"))
        gram = np.pad(gram.reshape(len(sizes) - 1, -1), (0, 1))
        d2 = gram.diagonal() + gram.diagonal()[:, None] - 2 * gram
        rates = multiclass.rates(
            d2=d2, sizes=sizes, n_variables=int(row["n_variables"]), priors=priors, order=order
        )
        for name, values in rates._asdict().items():
            if order == 1:
                assert values[-1] == pytest.approx(float(row[name]), abs=1e-8)
            elif name.endswith("mean"):  # the remainder is added
                assert values[-1] == pytest.approx(float(row[name]), abs=0.03)
            elif not np.isnan(values[-1]):
                assert values[-1] == pytest.approx(float(row[name]), abs=1e-8)


@pytest.mark.parametrize("k", [2, 3, 4, 6])
def test_the_papers_basis_gives_the_same_numbers(k):
    population = random_population(k)
    design, sizes = population.for_rates(), population.sizes
    x, rates = multiclass.expansion(**design), multiclass.rates(**design, order=1)
    shifts = population.means[:-1] - population.means[-1]
    sigma, omega = shifts @ shifts.T, np.diag(1 / sizes[:-1]) + 1 / sizes[-1]
    odd = x.rho + np.vdot(x.C1, x.J1) + np.vdot(x.C3, x.J3)
    # J1 J2 contracts with C3 before it is symmetrised, so its coefficient is written out.
    r6 = -np.einsum("i,ij,iq,jq", x.J1, sigma, sigma, x.J2) / (sizes.sum() - k)
    r6 -= 2 * np.einsum("i,ij,iq,jq", x.J1, sigma, omega, x.J2)
    plugin_r7 = np.trace(x.J2 @ sigma @ x.J2 @ (omega + sigma / (2 * (sizes.sum() - k))))
    apparent_r7 = np.trace(x.J2 @ sigma @ x.J2 @ omega)
    binomial = x.rho * (1 - x.rho) / sizes[-1]
    expected = {
        "bayes": x.rho,
        "apparent_mean": odd + np.vdot(x.C2, x.J2) + np.vdot(x.C4, x.J4),
        "plugin_mean": odd + np.vdot(x.D2, x.J2) + np.vdot(x.D4, x.J4),
        "apparent_var": binomial + x.J1 @ x.F2 @ x.J1 + r6 + apparent_r7,
        "plugin_var": x.J1 @ x.G2 @ x.J1 + r6 + plugin_r7,
    }
    for name, value in expected.items():
        assert getattr(rates, name)[-1] == pytest.approx(value, abs=1e-11)


def exact_plugin_moments(d2, sizes, p, log_odds):
    """The estimated distance is a scaled noncentral F, here a Poisson mixture of betas."""
    n, omega = sum(sizes) - 2, mpmath.mpf(1) / sizes[0] + mpmath.mpf(1) / sizes[1]
    a, b, half = mpmath.mpf(p) / 2, mpmath.mpf(n - p + 1) / 2, d2 / omega / 2

    def moment(power):
        def integrand(estimate):
            x = estimate / (estimate + n * omega)
            density = x ** (a - 1) * (1 - x) ** (b + 1) / (n * omega * mpmath.beta(a, b))
            density *= mpmath.exp(-half) * mpmath.hyp1f1(a + b, a, half * x)
            return density * mpmath.ncdf((estimate / 2 - log_odds) / estimate**0.5) ** power

        return mpmath.quad(integrand, np.linspace(0.3, 2.2, 9) * d2, method="gauss-legendre")

    mean = moment(1)
    return np.array([mean, moment(2) - mean**2], float)


def test_plugin_rate_against_its_exact_integral():
    design, scaled = {"d2": two_classes(3), "n_variables": 4, "priors": [0.3, 0.7]}, []
    for t in 1, 2:
        sizes = [300 * t, 700 * t]
        rates = multiclass.rates(**design, sizes=sizes, order=1)
        derived = np.array([rates.plugin_mean[0], rates.plugin_var[0]])
        exact = exact_plugin_moments(3, sizes, 4, np.log(0.7 / 0.3))
        scaled.append((exact - derived) / (derived - [rates.bayes[0], 0]))
    assert (abs(scaled[0]) < 0.02).all()
    assert_allclose(scaled[1], scaled[0] / 2, rtol=0.03)


@pytest.mark.parametrize("population", [1, 2])
def test_two_class_closed_forms(population):
    sizes, own = {"n1": 17, "n2": 40}, population - 1
    scalar = sizes | {"n_variables": 5, "d2": 2.5, "prior1": 0.3, "population": population}
    design = {"d2": two_classes(2.5), "sizes": [17, 40], "n_variables": 5, "priors": [0.3, 0.7]}
    rates = multiclass.rates(**design, order=1)
    biases = np.array([rates.apparent_mean, rates.plugin_mean]) - rates.actual_mean
    assert published.okamoto_error(**scalar) == pytest.approx(1 - rates.actual_mean[own], abs=1e-13)
    assert_allclose(multiclass.two_class_corrections(**scalar), biases[:, own], atol=1e-13)
    assert_allclose(multiclass.corrections(**design), biases, atol=1e-13)


def test_mclachlans_difference():
    rates = multiclass.rates(d2=two_classes(2.5), sizes=[17, 40], n_variables=5, order=1)
    difference = rates.apparent_mean[1] - rates.plugin_mean[1]
    assert published.mclachlan_difference(n1=17, n2=40, d2=2.5) == pytest.approx(difference)


@pytest.mark.parametrize("k", [5, 8])
def test_bayes_rate_of_a_simplex_against_its_integral(k):
    rates = multiclass.rates(d2=8 * (1 - np.eye(k)), sizes=[100] * k, n_variables=7, order=1)
    exact = mpmath.quad(lambda x: mpmath.npdf(x) * mpmath.ncdf(x + 2) ** (k - 1), [-9, 0, 9])
    assert_allclose(rates.bayes, float(exact), rtol=0, atol=1e-8)
    assert_allclose(rates.actual_mean, rates.actual_mean[0], rtol=0, atol=1e-8)


@pytest.mark.parametrize("k", [2, 3, 4, 8])
def test_same_bits_on_every_call_and_in_any_batch(k):
    designs = [random_population(k, seed).for_rates() for seed in range(3)]
    batch = {name: np.array([design[name] for design in designs]) for name in designs[0]}
    together = np.array(multiclass.rates(**batch, order=1))
    assert_array_equal(together, multiclass.rates(**batch, order=1))
    for number, design in enumerate(designs):
        assert_array_equal(together[:, number], multiclass.rates(**design, order=1))


def test_relabelling_permutes_the_results():
    population, order = random_population(5), [3, 0, 4, 2, 1]
    relabelled = Population(*(field[order] for field in population[:3]))
    rates = np.array(multiclass.rates(**population.for_rates(), order=1))
    assert_allclose(multiclass.rates(**relabelled.for_rates(), order=1), rates[:, order], atol=1e-9)


def test_order_zero_is_the_bayes_rate():
    rates = multiclass.rates(**random_population(3).for_rates(), order=0)
    assert_array_equal(rates[1:4], [rates.bayes] * 3)
    assert_array_equal(rates[4:], 0)


@pytest.mark.parametrize(
    "means",
    [
        [[0, 0, 0], [2, 0, 0], [5, 0, 0], [7.5, 0, 0]],
        [[0, 0, 0], [2, 0, 0], [0.3, 2, 0], [3, 2.5, 0]],
        [[0, 0, 0], [2, 0, 0], [0, 2, 0], [0, 0, 2]],
    ],
    ids=["collinear", "coplanar", "uncorrelated"],
)
def test_degenerate_means_are_the_limit_of_ordinary_ones(means):
    exact = Population(means, [40, 60, 50, 80])
    nudged = exact._replace(means=means + 1e-5 * np.random.default_rng(0).normal(size=(4, 3)))
    rates = multiclass.rates(**exact.for_rates(), order=1)
    assert_allclose(
        rates, multiclass.rates(**nudged.for_rates(), order=1), atol=2e-5, equal_nan=False
    )


def test_collinear_bayes_rates_are_intervals():
    rates = multiclass.rates(**Population([[0], [2], [5]], [50, 50, 50]).for_rates())
    assert_allclose(rates.bayes, [ndtr(1), ndtr(1.5) - ndtr(-1), ndtr(1.5)], atol=1e-12)


def test_the_papers_basis_needs_full_rank():
    with pytest.warns(ExpansionWarning, match="no inverse"):
        expansion = multiclass.expansion(**Population([[0], [2], [5]], [50] * 3).for_rates())
    assert np.isnan(expansion.C4).all()
