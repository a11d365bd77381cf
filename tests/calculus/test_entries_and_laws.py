"""Entries and slices, the checks on a law's parameters, and results as plain SymPy objects."""

import copy
import pickle

import numpy as np
import pytest
import sympy as sp
from scipy import stats
from sympy import Trace

from bcs_symbolic import Normal, Wishart, cumulant, existence_condition, expectation, variance
from bcs_symbolic.calculus.canonical import Builder
from bcs_symbolic.calculus.rational import normal_form

n, p, s = sp.symbols("n p s", positive=True)
i, j = sp.symbols("i j", integer=True)
Sigma, A = (sp.MatrixSymbol(name, p, p) for name in ("Sigma", "A"))
x, y = Normal("x", dim=3), Normal("y", dim=p)
z = Normal("z", mean=[1, 2], cov=[[2, 1], [1, 3]])
W, V = Wishart("W", df=10, dim=2), Wishart("V", df=n, scale=Sigma)
HALF = sp.S.Half


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda: x[-1] * x[2], 1),
        (lambda: y[-1] * y[p - 1], 1),
        (lambda: (x[i] * x[2]).subs(i, -1), 1),
        (lambda: x[1:, :][-1, 0] * x[2], 1),
        (lambda: (W + sp.Identity(2))[-1, 1], 11),
        (lambda: x[::2].T * x[::-2], 0),
        (lambda: x[::2].T * x[::2], 2),
        (lambda: y[:2].T * y[:2], 2),
        (lambda: y[1:].T * y[1:], p - 1),
        (lambda: (y[1:].T * y[1:]) ** 2, (p - 1) * (p + 1)),
        (lambda: y[1:] * y[1:].T, sp.Identity(p - 1)),
        (lambda: W[-1] * W[3], 120),
        (lambda: (z.T * z)[0, 0], 10),
        (lambda: (W**-1).T[0, 0], sp.Rational(1, 7)),
        (lambda: sp.Inverse(W)[0, 0], sp.Rational(1, 7)),
        (lambda: ((W / 10) ** -2)[0, 0], sp.Rational(900, 8 * 7 * 5)),
        (lambda: sp.HadamardProduct(W**-1, sp.Identity(2))[-1, 1], sp.Rational(1, 7)),
        (lambda: (x.T * (x * x.T) * x)[0, 0], 15),
        (lambda: (y.T * (y * y.T) * y)[0, 0], p * (p + 2)),
        (lambda: sp.Sum(y[i - 1] ** 2 + 1, (i, 1, p)), 2 * p),
        (lambda: sp.Sum(z[i] ** 2, (i, 0, 1)).doit(), 10),
        (lambda: x[-1] * x, sp.Matrix([0, 0, 1])),
        (lambda: Trace(sp.ImmutableMatrix([[x[0] ** 2, 1], [1, 2]]) * W), 30),
    ],
)
def test_entries(build, expected):
    assert expectation(build()) == expected


def test_a_symbolic_index_may_turn_out_negative():
    moment = expectation(x[i] * x[j])
    assert [moment.subs({i: -1, j: k}) for k in range(3)] == [0, 0, 1]


@pytest.mark.parametrize("index", [3, -4, HALF, 1.5, p + 3])
def test_an_index_that_names_no_entry_is_refused(index):
    with pytest.raises(IndexError):
        expectation((2 * x)[index, 0])


RUNS = 60_000
SCALE = sp.ImmutableMatrix([[3, 1, 0], [1, 2, -1], [0, -1, 2]]) / 2
CONSTANT = sp.ImmutableMatrix([[1, 2, 0], [-1, 0, 1], [0, 3, 1]])
MEAN, mu = sp.ImmutableMatrix([1, -1, 2]), sp.MatrixSymbol("mu", p, 1)


@pytest.fixture(scope="module")
def draws():
    rng = np.random.default_rng(0)
    scale, constant, mean = (np.array(m, float) for m in (SCALE, CONSTANT, MEAN))
    w = stats.wishart.rvs(40, scale, RUNS, rng) / 40
    v = mean + np.linalg.cholesky(scale) @ rng.standard_normal((RUNS, 3, 1))
    inverse = np.linalg.inv(w)
    return [w, inverse, inverse @ inverse, w - np.eye(3), v @ v.mT, constant @ w, w @ constant.T]


def random_entry(rng, matrices, draws):
    """An entry of a product, perhaps transposed or sliced, in SymPy and in NumPy."""
    first, *others = rng.integers(len(draws), size=rng.integers(1, 3))
    matrix, values = matrices[first], draws[first]
    for other in others:
        matrix, values = matrix * matrices[other], values @ draws[other]
    if not matrix.has(Normal, Wishart):  # W met its inverse, and a constant is SymPy's to index
        return random_entry(rng, matrices, draws)
    if rng.random() < 0.4:
        matrix, values = sp.Transpose(matrix), values.mT
    if rng.random() < 0.4:
        part = [slice(1, None), slice(None, 2), slice(-2, None)][rng.integers(3)]
        matrix, values = matrix[part, :], values[:, part]
    a, b = (int(rng.integers(-size, size)) for size in values.shape[1:])
    return matrix[a, b], values[:, a, b]


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("seed", range(15))
@pytest.mark.every(3)
def test_random_entries_agree_with_simulation(draws, seed, symbolic):
    scale, a, mean = (Sigma, A, mu) if symbolic else (SCALE, CONSTANT, MEAN)
    w, v = Wishart("W", df=40, scale=scale) / 40, Normal("v", mean=mean, cov=scale)
    matrices = [w, sp.Inverse(w), w**-2, w - sp.Identity(w.rows), v * v.T, a * w, w * a.T]
    rng = np.random.default_rng(seed)
    (left, one), (right, other) = (random_entry(rng, matrices, draws) for _ in range(2))
    moment = expectation(left * right)
    assert_canonical(moment)
    value = moment.xreplace({Sigma: SCALE, A: CONSTANT, mu: MEAN, p: sp.S(3)}).doit()
    sample = one * other
    assert abs(float(value) - sample.mean()) <= 4.5 * sample.std() / np.sqrt(RUNS)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("unit", [1e-15, 1, 1e15])
@pytest.mark.parametrize("seed", range(4))
def test_computed_float_matrices(seed, unit, dtype):
    data = np.random.default_rng(seed).standard_normal((6, 40)) * np.logspace(-2, 2, 6)[:, None]
    data = (unit * data).astype(dtype)
    cov = np.cov(data, dtype=dtype)
    for scale in np.corrcoef(data, dtype=dtype), cov, np.linalg.inv(cov.astype(float)):
        moment = expectation(Trace(Wishart("W", df=9, scale=scale) ** -1))
        expected = np.trace(np.linalg.inv(scale.astype(float))) / 2
        assert float(moment) == pytest.approx(expected, rel=1e3 * float(np.finfo(dtype).eps), abs=0)
    singular = np.cov(data[:, :3], dtype=dtype)
    v = Normal("v", cov=singular)
    assert float(expectation(v.T * v)) == pytest.approx(np.trace(singular), rel=1e-5, abs=0)
    with pytest.raises(ValueError, match="positive definite"):
        Wishart("W", df=9, scale=singular)
    with pytest.raises(ValueError, match="semidefinite"):
        Normal("v", cov=unit * np.array([[1, 1 + 1e-9], [1 + 1e-9, 1]]))
    with pytest.raises(ValueError, match="symmetric"):
        Normal("v", cov=unit * np.array([[1, 0.5], [0.5001, 1]]))


def test_a_large_exact_scale_is_judged_exactly(monkeypatch):
    for test in "is_positive_definite", "is_positive_semidefinite":  # these swell without bound
        monkeypatch.setattr(sp.MatrixBase, test, property(pytest.fail))
    hilbert = sp.Matrix(30, 30, lambda a, b: sp.Rational(1, a + b + 1))
    assert expectation(Wishart("W", df=40, scale=hilbert)[-1, -1]) == sp.Rational(40, 59)
    with pytest.raises(ValueError, match="semidefinite"):
        Normal("v", cov=hilbert - sp.eye(30) / 10**40)


INDEFINITE = sp.ImmutableMatrix([[4, -3, -3], [-3, 4, -3], [-3, -3, 4]])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Normal("v", cov=-sp.Identity(p)), "semidefinite"),
        (lambda: Normal("v", cov=-Sigma / n - A), "semidefinite"),
        (lambda: Normal("v", dim=2, column_cov=-s * sp.Identity(2)), "semidefinite"),
        (lambda: Normal("v", cov=sp.diag(1, -s)), "semidefinite"),
        (lambda: Normal("v", cov=s * INDEFINITE), "semidefinite"),
        (lambda: Normal("v", cov=[[s, s + 1], [s + 1, s]]), "semidefinite"),
        (lambda: Normal("v", cov=sp.Identity(3) + INDEFINITE), "semidefinite"),
        (lambda: Normal("v", cov=Sigma / n).subs(n, -1), "semidefinite"),
        (lambda: Normal("v", cov=[[1, s], [s, 1]]).subs(s, 2), "semidefinite"),
        (lambda: Normal("v", cov=(1 - p - s) * Sigma), "semidefinite"),
        (lambda: Normal("v", cov=sp.Identity(p) - 2 * sp.OneMatrix(p, p)), "semidefinite"),
        (lambda: Normal("v", cov=sp.BlockDiagMatrix(Sigma, -Sigma)), "semidefinite"),
        (lambda: Wishart("W", df=5, scale=mu * mu.T).subs(p, 2), "positive definite"),
        (lambda: expectation(Wishart("W", df=2, dim=n * p) ** -1), "exists only"),
        (lambda: Normal("v", mean=[1, np.nan]), "finite"),
        (lambda: Normal("v", cov=[[2, sp.I], [sp.I, 2]]), "real"),
        (lambda: Wishart("W", df=5, scale=sp.ZeroMatrix(p, p)), "positive definite"),
        (lambda: Wishart("W", df=5, scale=sp.OneMatrix(2, 2)), "positive definite"),
        (lambda: Wishart("W", df=0.5, dim=2), "whole number"),
        (lambda: Wishart("W", df=0.5, dim=p + 1).subs(p, 1), "whole number"),
        (lambda: Wishart("W", df=1 - p, dim=p), "positive"),
        (lambda: Wishart("W", df=sp.oo, dim=2), "finite"),
        (lambda: Wishart("U", df=Trace(W), dim=2), "constant"),
        (lambda: V.subs(n, -2), "positive"),
        (lambda: V.xreplace({n: 0}), "positive"),
        (lambda: V.subs(p, 0), "dimension"),
        (lambda: V.subs(Sigma, INDEFINITE), "positive definite"),
        (lambda: expectation(Wishart("W", df=2, dim=p) ** -1), "exists only"),
        (lambda: variance(Trace(Wishart("W", df=4, scale=Sigma) ** -1)), "exists only"),
    ],
)
def test_laws_and_moments_that_do_not_exist(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_laws_at_the_edge_of_existence():
    assert expectation(Trace(Wishart("W", df=1, dim=3))) == 3
    assert expectation(Trace(Wishart("W", df=1.5, dim=2))) == 3
    assert expectation(Trace(Wishart("W", df=3, dim=p) ** -1)).subs(p, 1) == 1
    assert expectation(Trace(V).subs({Sigma: SCALE, p: 3, n: 2})) == 7
    assert Wishart("W", df=9, scale=2 * sp.Identity(p) - sp.OneMatrix(p, p) / p).rows == p
    assert Normal("v", cov=s * (Sigma - A)).rows == p
    assert existence_condition(Wishart("W", df=2, dim=p) ** -1) is sp.false


def assert_canonical(result):
    for twin in pickle.loads(pickle.dumps(result)), copy.deepcopy(result):
        assert twin == result
        assert hash(twin) == hash(result)
    for node in set(sp.preorder_traversal(result)):
        assert not node.args or node.func(*node.args) == node


@pytest.mark.parametrize(
    "build",
    [
        lambda: expectation(Trace(Wishart("W", df=n, dim=3) ** -4)),
        lambda: expectation(Trace(Wishart("W", df=n + 1, dim=2))),
        lambda: expectation(Trace(V**-1) ** 12),
        lambda: expectation(Trace(Wishart("W", df=40, scale=Sigma / s) ** -1) ** 12),
        lambda: expectation(Trace(Wishart("W", df=sp.sqrt(n + 1), dim=2)) ** 18),
        lambda: expectation(V**-8),
        lambda: expectation(V[0, -1] * V),
        lambda: cumulant(*[sp.sqrt(2) * Trace(V * A) + 0.5 * Trace(V**2)] * 4),
        lambda: normal_form(2 * n + 2),
        lambda: z.T * W**-1 * z,
    ],
)
@pytest.mark.every(4)
def test_results_equal_their_copies(build):
    assert_canonical(build())


def test_the_builder_agrees_with_sympy():
    rng, builder = np.random.default_rng(0), Builder()
    parts = [n, p**2, 1 / n, n - 1, (n - 1) ** -2, Trace(A), Trace(A * Sigma) ** 3, A[0, 1]]
    parts += [sp.S(2), -HALF, sp.S.NegativeOne, sp.sqrt(2), sp.exp(n), sp.Float(0.5), sp.S.Zero]
    for _ in range(200):
        rows = [[parts[k] for k in rng.integers(len(parts), size=size)] for size in [1, 2, 2, 3, 4]]
        terms = [builder.product(row) for row in rows]
        assert terms == [sp.Mul(*row) for row in rows]
        assert builder.sum(terms) == sp.Add(*terms)
