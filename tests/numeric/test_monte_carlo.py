"""`monte_carlo` against laws that are known exactly."""

from functools import partial

import joblib
import numpy as np
import pytest
import sympy as sp
from scipy import special, stats

from bcs_symbolic import Claim, Normal, Wishart, check, monte_carlo
from bcs_symbolic.notation import Phi, phi

m, n = sp.symbols("m n", positive=True)
i, j = sp.symbols("i j", integer=True)
Sigma, mu = sp.MatrixSymbol("Sigma", m, m), sp.MatrixSymbol("mu", m, 1)
W, V = Wishart("W", df=n, dim=m), Wishart("V", df=7, dim=m)
S = Wishart("S", df=n, scale=Sigma)
z, y = Normal("z", dim=m), Normal("y", mean=mu, cov=Sigma)


def design(size, df=None):
    steps = np.arange(size)
    sigma = 0.6 ** np.abs(steps - steps[:, None]) * np.outer(1 + steps / size, 1 + steps / size)
    return {m: size, n: df or size + 12.5, Sigma: sigma, mu: np.cos(steps)}


def agrees(estimate, exact):
    assert np.shape(estimate.mean) == np.shape(exact)
    assert np.all(np.isfinite(estimate.standard_error))
    assert np.all(np.abs(estimate.mean - exact) <= 5 * estimate.standard_error + 1e-9)


def _trace_of_square(size, df):
    """E tr(WUWU), from E[WUW] = df (df + 1) U + df tr(U) I."""
    return df * (df + 1) * size * df * (size + df + 1) + df * size * df * (size * df + 2)


def known(size):
    _, df, sigma, mean = design(size).values()
    gap, eye, steps = df - size, np.eye(size), np.arange(size)
    inverse, log_det = np.linalg.inv(sigma), np.linalg.slogdet(sigma)[1]
    return [
        (S, df * sigma),
        (S.I, inverse / (gap - 1)),
        (S * S, df * (df + 1) * sigma @ sigma + df * np.trace(sigma) * sigma),
        (S.I * y, (inverse @ mean)[:, None] / (gap - 1)),
        (y * y.T, sigma + np.outer(mean, mean)),
        (y.T * S.I * y, (size + mean @ inverse @ mean) / (gap - 1)),
        (sp.trace(W**-2), size * (df - 1) / (gap * (gap - 1) * (gap - 3))),
        (z.T * W**-2 * z / (z.T * W.I * z)[0] ** 2 * (z.T * z)[0], (df - 1) / gap),
        (sp.log(sp.det(S)), log_det + (special.digamma((df - steps) / 2) + np.log(2)).sum()),
        (sp.det(W) / sp.det(W + V), np.prod((df - steps) / (df + 7 - steps))),
        ((W + V).I, eye / (gap + 6)),
        (sp.trace((W + z * z.T).I * W), size * df / (df + 1)),
        (z.T * (W + V).I * z, size / (gap + 6)),
        ((z.T * W.I * z)[0] < 0.4, stats.f.cdf(0.4 * (gap + 1) / size, size, gap + 1)),
        (z[0] / sp.sqrt(W[1, 1] / n) > 1, stats.t.sf(1, df)),
        (1 / W.I[0, 0], gap + 1),
        (S[:2, 1:3], df * sigma[:2, 1:3]),
        (S[:2, :2].I, np.linalg.inv(sigma[:2, :2]) / (df - 3)),
        (sp.HadamardProduct(W, W), df + (df**2 + df) * eye),
        (sp.Sum(W[i, j] ** 2, (j, 0, i), (i, 0, 2)), 3 * df * (df + 2) + 3 * df),
        (sp.Sum(y[i], (i, 0, m - 1)), mean.sum()),
        (
            sp.trace(sp.HadamardProduct(W**sp.S.Half * V * W**sp.S.Half, sp.Identity(m))),
            7 * df * size,
        ),
        (V, 7 * eye),
        (sp.trace(W**3), size * df * (size**2 + df**2 + 3 * size * df + 3 * size + 3 * df + 4)),
        (sp.trace((W * Wishart("U", df=n, dim=m)) ** 2), _trace_of_square(size, df)),
        (sp.trace(V**sp.S.Half * V ** sp.Rational(3, 2)), 7 * size * (size + 8)),
        (sp.Abs((z.T * W * z)[0]), df * size),
        (Phi(z[0] + 1), stats.norm.cdf(0.5**0.5)),
        (sp.Matrix([[phi(z[0]), abs(z[1]), 2]]), [[0.5 / np.pi**0.5, (2 / np.pi) ** 0.5, 2]]),
        (sp.Max(z[0], z[1]), np.pi**-0.5),
        (sp.Piecewise((sp.sqrt(z[0]) ** 3 * sp.sqrt(abs(z[0])), z[0] > 0), (0, True)), 0.5),
        (sp.Heaviside(z[0] - 1), stats.norm.sf(1)),
        ((z[0] > 0) & (sp.log(z[0]) < 0) | ~(z[1] < 40), stats.norm.cdf(1) - 0.5),
        (sp.sqrt(z.T * z), stats.chi.mean(size)),
    ]


@pytest.mark.parametrize("size", [3, 12, 33])
@pytest.mark.parametrize("case", range(len(known(3))))
@pytest.mark.every(5)
def test_known_values(size, case):
    x, exact = known(size)[case]
    agrees(monte_carlo(x, design(size), runs=4000, seed=case), exact)


@pytest.mark.parametrize("size", [16, 40])
@pytest.mark.every(2)
def test_solves_without_the_matrix_have_the_law_of_solves_with_it(size):
    rules = [S.I * v for v in (y, z, y - 2 * z, mu)]
    forms = sp.Matrix([[(a.T * b)[0] for a in rules] for b in (y, mu, *rules)])
    x = forms.row_join(sp.Matrix([rules[i % 4][i] for i in range(6)]))
    needs_all = sp.Matrix([[sp.trace(S)] * 5])
    values = design(size, size + 25)
    thin = monte_carlo(x, values, runs=20_000)
    full = monte_carlo(x.col_join(needs_all), values, runs=20_000, seed=1)[:-1]
    error = np.hypot(thin.standard_error, full.standard_error)
    assert np.all(np.abs(thin.mean - full.mean) < 4.5 * error)
    assert np.allclose(thin.standard_error, full.standard_error, rtol=0.25)


def test_a_solve_against_a_solve_or_against_zero():
    values = design(12) | {mu: np.zeros(12)}
    agrees(monte_carlo((z.T * S.I * mu)[0] + (z.T * W.I * z)[0], values), 12 / 11.5)
    agrees(monte_carlo(z.T * W.I * V * W.I * z, values), 7 * 12 * 23.5 / (12.5 * 11.5 * 9.5))


def test_matrix_normal_with_a_random_mean_and_a_singular_covariance():
    rows, columns = np.ones((3, 3)), np.array([[2, 1], [1, 3]])
    X = Normal("X", mean=Normal("M", dim=3, columns=2), cov=rows, column_cov=columns)
    agrees(monte_carlo(X.T * X), 3 * columns + 3 * np.eye(2))
    agrees(monte_carlo(X * X.T), 5 * rows + 2 * np.eye(3))


def test_variance_has_the_right_standard_error():
    estimate = monte_carlo(1e9 + W[0, 0], {m: 2, n: 6}, statistic="variance")
    agrees(estimate, 12)
    assert estimate.standard_error == pytest.approx(((12 * 6 * 10 - 144) / 1e5) ** 0.5, rel=0.1)
    agrees(monte_carlo(Phi(z), {m: 1}, statistic="variance"), 1 / 12)
    agrees(monte_carlo(W, {m: 2, n: 6}, statistic="variance"), 6 + 6 * np.eye(2))
    agrees(monte_carlo(z[0] > 0, {m: 1}, statistic="variance"), 1 / 4)


def test_check_accepts_the_estimate():
    estimate = monte_carlo(z.T * W.I * z, {"m": 3, "n": 20})
    for printed, verdict in ((3 / 16, "holds"), (3 / 17, "refuted")):
        claim = Claim(id="form", printed=sp.nsimplify(printed))
        assert check(claim, estimate).verdict == verdict


@pytest.mark.parametrize("x", [1 / z[0], 1e6 + z[0] / z[1], W.I[0, 0], sp.exp(z[0] ** 2)])
@pytest.mark.parametrize("runs", [2000, 100_000])
def test_a_mean_that_does_not_exist_has_no_standard_error(x, runs):
    with pytest.warns(UserWarning, match="does not exist"):
        assert monte_carlo(x, {m: 3, n: 4}, runs=runs).standard_error == np.inf


def test_only_the_heavy_entries_lose_their_standard_error():
    jump = sp.Piecewise((1000, z[0] > 3), (z[1], True))
    with pytest.warns(UserWarning):
        estimate = monte_carlo(sp.Matrix([1 / z[0], jump, sp.exp(z[0]), 1]), {m: 2})
    assert estimate.standard_error[0, 0] == np.inf
    exact = [[1000 * stats.norm.sf(3)], [np.exp(0.5)], [1]]
    agrees(estimate[1:], exact)


def test_an_event_never_seen_is_not_ruled_out():
    estimate = monte_carlo(z[0] > 7, {m: 1}, runs=1000)
    assert estimate.mean == 0 and 1e-3 < estimate.standard_error < 2e-3
    with pytest.warns(UserWarning, match="same value"):
        assert monte_carlo(sp.Max(z[0] - 7, 0), {m: 1}).standard_error == np.inf


def test_the_seed_decides_and_the_workers_do_not():
    calls = []
    run = partial(monte_carlo, Phi((y.T * S.I * z)[0]), design(9), runs=30_000)
    with joblib.parallel_config(backend="threading"):
        assert run(n_jobs=2) == run(progress=lambda *done: calls.append(done)) != run(seed=1)
    assert len(calls) > 1 and calls[-1] == (30_000, 30_000)


def test_values_in_every_form():
    forms = {"m": 2.0, sp.Symbol("n"): sp.Rational(9), "Sigma": sp.eye(2), mu: [[1], [2]], "k": 1}
    plain = {m: 2, n: 9, Sigma: np.eye(2), mu: [1, 2]}
    assert monte_carlo(y.T * S * y, forms, runs=50) == monte_carlo(y.T * S * y, plain, runs=50)


@pytest.mark.parametrize(
    ("x", "changes", "message"),
    [
        (sp.Symbol("c") * z, {"C": 1}, "no value for c .it gives C"),
        (y, {mu: [1, 2]}, "mu must be 3 x 1"),
        (y, {mu: [1, 2, np.nan]}, "mu must be finite"),
        (y, {Sigma: -np.eye(3)}, "cov of y must be positive semidefinite"),
        (S, {Sigma: np.ones((3, 3))}, "scale of S must be positive definite"),
        (S, {Sigma: np.tri(3)}, "must be symmetric"),
        (W, {n: 1.5}, "for W, df must be a whole number or exceed"),
        (W, {n: -1}, "n must be finite and positive"),
        (W, {m: 2.5}, "dimension must be a positive whole number"),
        (W, {"n": 4}, "more than one value"),
        (W, {W: np.eye(3)}, "W is random"),
        (W.I, {n: 2}, "no inverse"),
        ((z * z.T + W).I, {n: 1}, "rank is at most 2"),
        (sp.Abs(z.T * z), {}, "take Abs of an entry"),
        (z[3], {}, "out of range"),
        (W + Wishart("W", df=9, dim=m), {}, "two different random matrices are named W"),
        (sp.log(z[0]), {}, "undefined"),
        (sp.sqrt(z[0]) < 1, {}, "undefined"),
        (sp.exp(1000 * z[0]), {}, "infinite"),
        (sp.Function("f")(z[0]), {}, "no code for f"),
    ],
)
def test_refusals_name_the_cause(x, changes, message):
    with pytest.raises(ValueError, match=message):
        monte_carlo(x, design(3) | changes, runs=100)
