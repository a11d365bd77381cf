import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import mpmath
import numpy as np
import pytest
import sympy as sp

from bcs_symbolic import Phi, Wishart, evaluator, phi
from bcs_symbolic.notation import Symmetric

x, y = sp.symbols("x y")
n, p = sp.symbols("n p", positive=True, integer=True)
i, j = sp.symbols("i j", integer=True)
A, B, S = sp.MatrixSymbol("A", p, p), sp.MatrixSymbol("B", p, p), Symmetric("S", p, p)
mu = sp.MatrixSymbol("mu", p, 1)
DISTANCE = sp.Trace(mu.T * S**-1 * mu)


def definite(*shape):
    root = np.random.default_rng(0).normal(size=(*shape, shape[-1] + 3))
    return root @ root.mT


def test_the_source_runs_alone(tmp_path):
    (tmp_path / "mine.py").write_text(evaluator(Phi(-sp.sqrt(DISTANCE) / n)).source, "utf-8")
    script = (
        "import sys, mine; print(mine.compiled(S=[[4]], mu=[2], n=1));"
        "assert not {'sympy', 'bcs_symbolic', 'bcs_evaluators'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert float(printed) == pytest.approx(float(mpmath.ncdf(-1)))
    assert "linalg" not in evaluator(x).source


def test_it_pickles():
    assert pickle.loads(pickle.dumps(evaluator(x * n, [x, n])))(x=2, n=3) == 6


@pytest.mark.parametrize("shape", [(1, 1), (3, 4), (9, 11), (70, 50), (301, 299), (2, 40_001)])
def test_every_path_gives_the_same_values(shape):
    choice = sp.Piecewise((x, sp.Ne(n, 2) & ~((x > 0) & (n > 5))), (1 / n, True))
    f = evaluator((Phi(x / n) + y * choice, x, 3), [x, y, n, "unused"])
    column, row = np.linspace(-2, 2, shape[0])[:, None], np.arange(1, shape[1] + 1)
    chosen = np.where((row != 2) & ~((column > 0) & (row > 5)), column, 1 / row)
    for value in 2.0, 5.0:  # the second call finds the tape of the first
        results = f(x=column, y=value, n=row, unused=0)
        expected = sp.lambdify(x, Phi(x))(column / row) + value * chosen, column, 3
        for result, wanted in zip(results, expected, strict=True):
            np.testing.assert_allclose(result, np.broadcast_to(wanted, shape), atol=1e-14)
            assert result.shape == shape
            assert not np.shares_memory(result, column)


def test_threads_do_not_share_buffers():
    f, values = evaluator(sp.exp(x * y) + x), np.linspace(0, 1, 50_000)
    with ThreadPoolExecutor(4) as pool:
        for k, result in enumerate(pool.map(lambda k: f(x=values, y=k), range(16))):
            np.testing.assert_allclose(result, np.exp(values * k) + values)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"n": 0}, "n must be a whole number and positive, got 0"),
        ({"n": [1, 2.5]}, r"got 2.5 at index \[1\]"),
        ({"x": np.inf}, "x must be finite"),
        ({"x": [True]}, "x must be real numbers"),
        ({"x": [1, 2, 3], "n": [1, 2]}, "do not broadcast"),
    ],
)
def test_assumptions_are_checked_whoever_names_the_symbol(values, message):
    for arguments in [x, n], ["x", "n"], [x, sp.Symbol("n")]:
        with pytest.raises(ValueError, match=message):
            evaluator(x / n, arguments)(**{"x": 1, "n": 1} | values)


def test_gaps_are_silent_and_other_nans_are_not():
    f = evaluator(sp.log(x))
    assert np.isnan(f(x=np.ma.array([1, -1], mask=[0, 1]))).tolist() == [False, True]
    with pytest.warns(UserWarning, match=r"index \[1\]: the formula has no real value"):
        assert np.isnan(f(x=[1, -1])[1])


def test_awkward_names():
    names = ["lambda", "xp", "x0", "x0_inv", "np", "self", "compiled", r"\sigma_{1}", "ϕ"]
    keywords = ["lambda_", "xp_", *names[2:7], "sigma_1", "φ"]
    f = evaluator(sum(k / (1 + sp.Symbol(name)) for k, name in enumerate(names, 1)), names)
    assert f(**{name: k for k, name in enumerate(keywords)}) == pytest.approx(len(names))


@pytest.mark.parametrize(
    ("expression", "arguments", "message"),
    [
        (x + y, [x], "depends on y"),
        (sp.Trace(Wishart("W", df=n, dim=2)), [n], "W is random"),
        (x, [x, "x"], "both be named x"),
        (x + sp.Dummy("x"), None, "two different things"),
        (sp.Symbol("2x"), None, "must start with a letter"),
        (sp.airyai(x), [x], "no code for airyai"),
        (sp.Sum(x**i, (i, 0, sp.oo)), [x], "no end"),
        ("x + 1", [x], "only SymPy expressions"),
        (x, [x, 2], "symbol or its name"),
    ],
)
def test_refusals_name_the_cause(expression, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        evaluator(expression, arguments)


def test_matrices_broadcast_on_leading_axes():
    scale, means = definite(4, 1, 3), np.arange(15.0).reshape(5, 3)
    expected = [[m @ np.linalg.solve(s[0], m) / 2 for m in means] for s in scale]
    f = evaluator(DISTANCE / n, [S, mu, n, p])
    np.testing.assert_allclose(f(S=scale, mu=means, n=2), expected)
    np.testing.assert_allclose(f(S=scale, mu=means[..., None], n=2, p=3), expected)
    assert f(S=[[2]], mu=[[2], [4]], n=1).tolist() == [2, 8]
    means[1, 2] = np.nan
    assert np.isnan(f(S=scale[0, 0], mu=means, n=2)).tolist() == [False, True, False, False, False]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"p": 3}, "p must be 2, as in S"),
        ({"mu": [1, 2, 3]}, "where S has p = 2"),
        ({"S": 1}, r"S must have the shape \(..., p, p\)"),
        ({"S": [[1, 0], [1, 1]]}, "S must be symmetric"),
        ({"S": [np.eye(2), np.ones((2, 2))]}, r"S is singular at index \[1\]"),
    ],
)
def test_bad_matrices_are_refused(values, message):
    with pytest.raises(ValueError, match=message):
        evaluator(DISTANCE)(**{"S": np.eye(2), "mu": [1, 2]} | values)


def test_matrix_results_and_containers():
    inverse = (A + x * sp.Trace(B) * sp.Identity(p)) ** -1
    results = {
        "whole": [inverse * B.T**3, A, S**sp.S.Half],
        "explicit": sp.Matrix([[x, sp.Determinant(A)]]),
        "sum": sp.Sum(i * A[i, j], (j, 0, i), (i, 0, p - 1)),
    }
    a, b, xs = definite(3) + np.tri(3), definite(3) - np.tri(3), np.array([1.0, 2.0])
    got = evaluator(results)(A=a, B=b, S=definite(3), x=xs)
    for k, value in enumerate(xs):
        expected = np.linalg.solve(a + value * b.trace() * np.eye(3), b.T @ b.T @ b.T)
        product, copy, root = (matrix[k] for matrix in got["whole"])
        np.testing.assert_allclose([product, copy, root @ root], [expected, a, definite(3)])
        np.testing.assert_allclose(got["explicit"][k], [[value, np.linalg.det(a)]])
        assert got["sum"][k] == pytest.approx(np.tril(a).sum(axis=1) @ np.arange(3))


@pytest.mark.parametrize("count", [0, 1, 30, 3_000])
def test_stacks_of_any_length(count):
    stack = definite(count, 2)
    np.testing.assert_allclose(evaluator(A**-1)(A=stack), np.linalg.inv(stack))
    np.testing.assert_allclose(evaluator(sp.Trace(A) / p)(A=stack), np.einsum("kii->k", stack) / 2)
    assert evaluator(x, [x, A])(x=1, A=stack).shape == (count,)


def test_a_dimension_may_be_an_expression():
    f = evaluator(sp.Trace(sp.MatrixSymbol("C", p + 1, p + 1)) / p)
    assert f(C=np.eye(3), p=2) == 1.5
    with pytest.raises(ValueError, match="must be 4 long"):
        f(C=np.eye(3), p=3)


def test_sums_may_differ_in_length():
    v = sp.IndexedBase("v")
    f = evaluator(sp.Sum(v[i], (i, 0, n - 1)))
    assert f(v=[1, 10, 100], n=[1, 3, 2]).tolist() == [1, 111, 11]
    with pytest.raises(ValueError, match="v has no index 3"):
        f(v=[1, 10, 100], n=4)


def test_division_is_exact_where_a_rounding_would_show():
    f = evaluator([sp.floor(x / n), sp.floor(x / 49), 1 - x / n, x / n >= 1, (x - n) * y / 3])
    assert f(x=49, n=49, y=1) == [1, 1, 0, 1, 0]
    assert evaluator(x**5000)(x=1.001) == pytest.approx(float(mpmath.mpf(1.001) ** 5000), 1e-15)


def test_a_shared_part_is_visited_once():
    """As a tree this has 2^150 nodes."""
    a, value = x, 0.3
    for _ in range(150):
        terms = sp.sin(a, evaluate=False), sp.cos(a, evaluate=False)
        a, value = sp.Add(*terms, evaluate=False), np.sin(value) + np.cos(value)
        hash(a)
    result = evaluator(a, [x])(x=0.3)
    assert result == pytest.approx(value)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.every(3)
def test_random_polynomials_agree_with_exact_arithmetic(seed):
    random = Random(seed)
    parts = [x, y, n, 1 / (x + n), sp.sqrt(y + 1)]
    for _ in range(4):
        terms = [
            sp.Rational(random.randint(-9, 9), random.randint(1, 4))
            * sp.Mul(*(part ** random.randint(-1, 3) for part in random.sample(parts, 3)))
            for _ in range(8)
        ]
        parts.append(sp.Add(*terms) if len(parts) % 2 else sp.atan(sp.Add(*terms)) + 2)
    exact = sp.lambdify([x, y, n], parts[-1] + parts[-2], "mpmath", cse=True, docstring_limit=0)
    with mpmath.workdps(40):
        expected = float(exact(*map(mpmath.mpf, (0.7, 1.3, 2))))
    f = evaluator(parts[-1] + parts[-2], [x, y, n])
    assert f(x=0.7, y=1.3, n=2) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("module", [None, "numpy", "scipy", "math", "mpmath"])
def test_the_normal_functions_work_under_lambdify(module):
    f = sp.lambdify(x, [Phi(x - 1), 1 / phi(x + 1), phi(2 * x + 30) ** 2], module)
    expected = mpmath.ncdf(-21), 1 / mpmath.npdf(19), mpmath.npdf(10) ** 2
    assert [*map(float, f(-20.0))] == pytest.approx([*map(float, expected)], rel=1e-12, abs=0)


@pytest.mark.parametrize("digits", [15, 60])
def test_the_normal_functions_keep_every_digit_under_n(digits):
    with mpmath.workdps(100):
        at = -1000 * mpmath.sqrt(2)
        for function, exact in (Phi, mpmath.ncdf), (phi, mpmath.npdf):
            value = mpmath.mpf(sp.N(function(-1000 * sp.sqrt(2)), digits))
            assert abs(value / exact(at) - 1) < 10.0 ** (1 - digits)
    assert sp.N(Phi(x) + phi(x), subs={x: 1}) == pytest.approx(1.0833154705876864)
    assert (Phi(n).is_positive, phi(n).is_real, Phi(x).is_real) == (True, True, None)
