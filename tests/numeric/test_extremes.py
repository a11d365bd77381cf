"""`evaluator` and `monte_carlo` at arguments where floating point alone would go wrong."""

import ast
import warnings
from collections import Counter
from fractions import Fraction
from random import Random

import mpmath
import numpy as np
import pytest
import sympy as sp

from bcs_evaluators import ExpansionWarning
from bcs_symbolic import Normal, Phi, Wishart, evaluator, monte_carlo, phi
from bcs_symbolic.numeric.operations import NAMES, REWRITTEN, IfPositive

x, y, w = sp.symbols("x y w", real=True)
i, k, p = sp.Symbol("i", integer=True), sp.Symbol("k", integer=True), sp.Symbol("p", integer=True)
A, B, delta = sp.MatrixSymbol("A", p, p), sp.MatrixSymbol("B", p, p), sp.MatrixSymbol("delta", p, 1)
det, logistic = sp.Determinant, sp.exp(x) / (1 + sp.exp(x))
v = sp.IndexedBase("v")
M, N = np.array([[2.0, 1], [0, 3]]), np.array([[1.0, -1], [4, 2]])

VALUES = [
    (sp.log(det(A)), {"A": 100 * np.eye(200)}, 200 * np.log(100)),
    (det(A) / det(A + sp.Identity(p)), {"A": 100 * np.eye(154)}, (100 / 101) ** 154),
    (sp.log(det(A)), {"A": np.eye(200) / 100}, -200 * np.log(100)),
    (sp.gamma(x / 2) / sp.gamma((x + 1) / 2), {"x": 343}, float(mpmath.gammaprod([171.5], [172]))),
    (sp.gamma(x + 1 / sp.S(2)) / sp.gamma(x), {"x": 1e16}, 1e8),
    (sp.gamma(x) / sp.gamma(y), {"x": 400, "y": 398}, 399 * 398),
    (sp.log(sp.binomial(x, y)), {"x": 4000, "y": 2000}, 2768.21584356),
    (sp.log(1 + sp.exp(x)), {"x": 800}, 800),
    (sp.log(1 + sp.exp(x)), {"x": -100}, np.exp(-100)),
    (logistic > sp.S.Half, {"x": 800}, 1),
    (sp.log(Phi(-x)), {"x": 40}, -804.608442014),
    (1 - Phi(x), {"x": 10}, 7.619853024e-24),
    (x * y * w, {"x": 1e-200, "y": 1e-200, "w": 1e300}, 1e-100),
    (sp.sqrt(x**2 + y**2), {"x": 3e200, "y": 4e200}, 5e200),
    (sp.Sum(i, (i, 3, k)), {"k": 0}, -3),
    (sp.Product(i, (i, 4, k)), {"k": 1}, 1 / 6),
    (sp.log(sp.Product(i, (i, 1, k))), {"k": 300}, 1414.90584994),
    (sp.Sum(v[i] ** 2, (i, 0, 2)), {"v": [1, 2, 3]}, 14),
    (sp.Trace(A**-1), {"A": [[1e-200, 1], [1, 3e200]]}, 1.5e200),
    (det(A), {"A": [[10, -9, 4], [-9, 9, -6], [4, -6, 8]]}, 0),
    (x + y, {"x": sp.Rational(1, 4), "y": Fraction(1, 2)}, 0.75),
    (sp.KroneckerProduct(A, B), {"A": M, "B": N}, np.kron(M, N)),
    (sp.BlockMatrix([[A, B], [B.T, A]]), {"A": M, "B": N}, np.block([[M, N], [N.T, M]])),
    (sp.Sum(A**i, (i, 1, k)), {"A": M + M.T, "k": 2}, M + M.T + (M + M.T) @ (M + M.T)),
    (sp.Product(A + i * B, (i, 1, k)), {"A": M, "B": N, "k": 2}, (M + N) @ (M + 2 * N)),
    (A.applyfunc(lambda t: sp.exp(x * t)), {"A": M, "x": 2}, np.exp(2 * M)),
    (sp.HadamardPower(A, x), {"A": M, "x": 2}, M**2),
    (sp.DiagonalOf(A).T * sp.DiagonalMatrix(B), {"A": M, "B": N}, [[2, 6]]),
    (sp.Piecewise((A, x > 0), (B, True)), {"A": M, "B": N, "x": -1}, N),
    (sp.log(delta.T * delta), {"delta": [3, 4]}, np.log(25)),
    (det(A), {"A": np.eye(20) + 10 * np.eye(20, k=1)}, 1),
    (sp.Trace(A**-1), {"A": np.eye(4) + 1e10 * np.eye(4, k=1)}, 4),
    (det(A) >= 3, {"A": [[2, 1], [1, 2]]}, 1),
    ((A**sp.S.Half)[1, 1], {"A": [[1, 1e-30], [1e-30, 1e-16]]}, 1e-8),
    (A + sp.exp(-x) * B, {"A": M + M.T, "B": N, "x": 800}, M + M.T),
    (sp.Sum(sp.Trace(A**i), (i, -1, 2)), {"A": M}, 5 / 6 + 2 + 5 + 13),
    (
        sp.Piecewise((sp.exp(-w), x + y <= 1), (0, True)),
        {"x": 0.5, "y": 0.5, "w": 400},
        np.exp(-400),
    ),
    (sp.floor(x / y) * sp.exp(-w), {"x": 1, "y": 0.5, "w": 400}, 2 * np.exp(-400)),
    (sp.Mod(sp.binomial(x, y), 2) + sp.binomial(w, 2), {"x": 50, "y": 20, "w": -3}, 6),
    (sp.frac(x / y) + sp.atan2(-w * y, -1), {"x": 49, "y": 49, "w": 0}, np.pi),
    (sp.Xor(x > 0, y > 0), {"x": 1, "y": -1}, 1),
]


@pytest.mark.parametrize(("expression", "values", "expected"), VALUES)
def test_both_back_ends_give_the_right_value(expression, values, expected):
    for found in evaluator(expression)(**values), monte_carlo(expression, values, runs=4).mean:
        np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("size", [3, 300, 40_000])
def test_only_the_designs_that_need_them_depend_on_wide_numbers(size):
    f, values = evaluator([sp.log(2 + sp.exp(x)), x * y * w]), np.linspace(-3, 3, size)
    values[1] = 800
    for _ in range(3):  # later calls take faster routes
        soft, product = f(x=values, y=1e-300 * values, w=1e300)
        np.testing.assert_allclose(soft, np.logaddexp(np.log(2), values))
        np.testing.assert_allclose(product, values**2, rtol=1e-11)
        np.testing.assert_allclose(f(x=1e-200 * values, y=1e-200, w=1e200)[1], 1e-200 * values)


@pytest.mark.parametrize(
    ("expression", "values"),
    [
        (sp.log(x) > 0, {"x": -4}),
        (sp.Piecewise((1, sp.log(x) > 0), (0, True)), {"x": -4}),
        (sp.exp(x), {"x": 800}),
        (sp.sin(x * y), {"x": 1e200, "y": 1e200}),
        (logistic < 1, {"x": 800}),
        (sp.log(sp.Trace(A * A)), {"A": 1e-200 * M}),
        (1 / sp.Trace(A * A) < x, {"A": 1e200 * M, "x": 0}),
        (sp.exp(x) * sp.besselk(0, x), {"x": 800}),
        (2**k * sp.Trace(A**k), {"A": np.eye(2) / 2, "k": 2000}),
        (det(A * B) > 0, {"A": np.diag([1, 1e-200]), "B": np.diag([1, 1e-200])}),
        (1 / x > 0, {"x": 0}),
        (sp.gamma(x) > 0, {"x": 0}),
        (sp.log(x) * A, {"A": M, "x": -1}),
    ],
)
def test_what_cannot_be_had_is_nan_with_the_one_warning(expression, values):
    with pytest.warns(ExpansionWarning) as caught:
        assert np.isnan(evaluator(expression)(**values)).all()
    assert [warning.filename for warning in caught] == [__file__]


def test_singular_matrices_are_refused_and_badly_scaled_ones_are_not():
    error = evaluator(Phi(-sp.sqrt(sp.Trace(delta.T * A**-1 * delta)) / 2))
    random = np.random.default_rng(0)
    for size in [2, 3, 5, 12] * 25:
        root, units = (
            random.integers(-3, 4, (size, size - 1)),
            10.0 ** random.uniform(-80, 80, size),
        )
        with pytest.raises(ValueError, match="A is singular"):
            error(A=root @ root.T, delta=np.ones(size))
        regular = root @ root.T + np.eye(size)
        scaled = error(A=regular * np.outer(units, units), delta=units)
        assert scaled == pytest.approx(error(A=regular, delta=np.ones(size)))


def test_one_bad_design_spoils_no_other():
    with pytest.warns(ExpansionWarning, match="1 of 3 designs"):
        values = evaluator(sp.log(det(A)))(A=[np.eye(2), np.diag([1, -1]), 1e200 * np.eye(2)])
    np.testing.assert_allclose(values, [0, np.nan, 400 * np.log(10)])


@pytest.mark.parametrize("power", [400, -400])
def test_a_random_matrix_that_leaves_the_range_is_refused(power):
    W = Wishart("W", df=10, dim=2)
    with pytest.raises(ValueError, match="overflows or underflows"):
        monte_carlo(1 / sp.Trace(W**power) > 0, runs=1000)


def test_large_determinants_are_compared():
    first, second = (Wishart(name, df=500, dim=120) for name in "AB")
    found = monte_carlo(det(first) < det(second), runs=400)
    assert abs(found.mean - 0.5) < 4 * found.standard_error


def test_a_run_may_overflow_on_the_way():
    z = Normal("z", dim=1)[0, 0]
    found = monte_carlo(sp.log(2 + sp.exp(1000 * z)) / 1000, runs=4000)
    assert abs(found.mean - (2 * np.pi) ** -0.5) < 4 * found.standard_error


FUNCTIONS = [f for f in [*NAMES, *REWRITTEN] if issubclass(f, sp.Function) and f is not IfPositive]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda f: f.__name__)
@pytest.mark.every(3)
def test_every_function_is_the_right_one(function):
    first = x + 1 if function in (sp.acosh, sp.asec, sp.acsc, sp.acoth) else x
    is_unary = 1 in function.nargs and function is not sp.beta
    call = function(y + 1 if function is sp.zeta else first) if is_unary else function(k, x)
    point = {x: sp.Rational(3, 5), y: sp.S.One, k: sp.Integer(2)}
    expected = float(call.xreplace(point).replace(sp.erfcinv, lambda t: sp.erfinv(1 - t)).evalf(30))
    # The factor overflows, which sends the second through wide numbers.
    both = evaluator([call, call * sp.exp(w) / (1 + sp.exp(w))], [x, y, k, w])
    for far in 40, 800:
        assert both(x=0.6, y=1, k=2, w=far) == pytest.approx([expected] * 2, rel=1e-9)


def test_the_source_defines_each_name_once():
    tree = ast.parse(evaluator(sp.Trace(A) * x).source)
    names = [node.name for node in tree.body if hasattr(node, "name")]
    targets = [t for node in tree.body if isinstance(node, ast.Assign) for t in node.targets]
    names += [name.id for t in targets for name in ast.walk(t) if isinstance(name, ast.Name)]
    assert [name for name, count in Counter(names).items() if count > 1] == []


def _step(compare):
    return lambda a, b: sp.Piecewise((a, compare(a, b)), (2 * b, True))


class Reference:
    """The same operations in mpmath, which raises an error where there is no real value."""

    @staticmethod
    def real(value):
        if not isinstance(value, mpmath.mpf) or not mpmath.isfinite(value):
            raise ValueError("no real value")
        return value

    @staticmethod
    def moderate(value):
        if abs(value) > 1e6:
            raise OverflowError("too slow for mpmath")
        return value


OPERATIONS = [
    (lambda a, b: a * b, lambda a, b: a * b),
    (lambda a, b: a / b, lambda a, b: a / b),
    (lambda a, b: a**2 + b**2, lambda a, b: a**2 + b**2),
    (lambda a, b: a**3 / (1 + b**2), lambda a, b: a**3 / (1 + b**2)),
    (lambda a, b: sp.sqrt(a), lambda a, b: mpmath.sqrt(a)),
    (lambda a, b: sp.exp(a), lambda a, b: mpmath.exp(Reference.moderate(a))),
    (lambda a, b: sp.log(a), lambda a, b: mpmath.log(a)),
    (lambda a, b: sp.log(2 + a**2), lambda a, b: mpmath.log(2 + a**2)),
    (lambda a, b: sp.gamma(a), lambda a, b: mpmath.gamma(Reference.moderate(a))),
    (lambda a, b: sp.atan(a), lambda a, b: mpmath.atan(a)),
    (lambda a, b: sp.cosh(a), lambda a, b: mpmath.cosh(Reference.moderate(a))),
    (lambda a, b: Phi(a), lambda a, b: mpmath.ncdf(Reference.moderate(a))),
    (lambda a, b: phi(a), lambda a, b: mpmath.npdf(Reference.moderate(a))),
    (lambda a, b: sp.Max(a, b, evaluate=False), max),
    (_step(sp.Lt), lambda a, b: a if a < b else 2 * b),
]
POINTS = [0.7, -1.3, 2.5, 41.3, -38.6, 180.2, 790.1, -812.4, 3e-170, -2e-250, 7e160, -4e290]


def random_pair(random, leaves, depth):
    """An expression, and a function that gives its value in mpmath.

    Each symbol is used once, so SymPy has nothing to cancel and no rounding can decide a tie.
    """
    if not depth:
        leaf = leaves.pop()
        return leaf, lambda point: point[leaf]
    (a, first), (b, second) = (random_pair(random, leaves, random.randrange(depth)) for _ in "ab")
    symbolic, numeric = random.choice(OPERATIONS)
    expression = symbolic(a, b)
    uses_second = bool(b.free_symbols & expression.free_symbols)

    def value(point):
        return Reference.real(numeric(first(point), second(point) if uses_second else None))

    return expression, value


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.every(5)
def test_each_value_is_right_or_nan_with_a_warning(seed):
    random = Random(seed)
    expression, exact = random_pair(random, list(sp.symbols("a:h")), 3)
    symbols = sorted(expression.free_symbols, key=str)
    f = evaluator(expression, symbols)
    points = [[random.choice(POINTS) * random.uniform(1, 1.1) for _ in symbols] for _ in range(50)]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        batch = f(**dict(zip(map(str, symbols), np.transpose(points), strict=True)))
        assert len(caught) == np.isnan(batch).any()
        singles = [f(**dict(zip(map(str, symbols), point, strict=True))) for point in points[:10]]
    for point, found in [*zip(points, batch, strict=True), *zip(points, singles, strict=False)]:
        try:
            with mpmath.workdps(60):
                truth = exact(dict(zip(symbols, map(mpmath.mpf, point), strict=True)))
        except (ValueError, ZeroDivisionError, OverflowError):
            continue
        # A rounding of 1e-16 in a value near 1 is all that its logarithm can be asked to keep.
        tolerance = 1e-7 * abs(truth) + (1e-14 if expression.has(sp.log) else 1e-320)
        assert np.isnan(found) or abs(found - truth) <= tolerance, (expression, point)
