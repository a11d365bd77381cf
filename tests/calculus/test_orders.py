from random import Random

import pytest
import sympy as sp

from bcs_symbolic import Claim, Normal, Wishart, check, expand_in, expectation
from bcs_symbolic.calculus.rational import normal_form

n, n1, n2, p, i, l = sp.symbols("n n1 n2 p i l", positive=True, integer=True)
S, S1, S2 = (sp.MatrixSymbol(name, p, p) for name in ("S", "S1", "S2"))
mu, ones, tr = sp.MatrixSymbol("mu", p, 1), sp.OneMatrix(p, 1), sp.Trace
a = sp.IndexedBase("a")


def test_sizes_inside_a_trace_grow():
    x, d = Normal("x", cov=S1 + n * S2), Normal("d", cov=S1 / n1 + S2 / n2)
    assert expand_in(expectation(x.T * x) / n, growing=n, order=0).value == tr(S2)
    verdicts = [
        check(Claim(printed=0, growing=[n1, n2], remainder=k), expectation(d.T * d)).verdict
        for k in (1, 2)
    ]
    assert verdicts == ["holds", "refuted"]


def test_a_sum_grows_with_its_range():
    total = sp.Sum(i, (i, 1, n)) / n**2
    assert expand_in(total, growing=n, order=0) == sp.S.Half
    assert check(Claim(printed=0, growing=[n], remainder=1), total).verdict == "refuted"


@pytest.mark.parametrize("scale", [S, sp.Identity(p)])
def test_a_trace_grows_with_its_dimension(scale):
    estimate = Wishart("W", df=n, scale=scale) / n
    truth, target = expectation(tr(estimate**2) / p), expectation(tr(scale**2)) / p
    assert check(Claim(printed=target, growing=[n, p], remainder=1), truth).verdict == "refuted"
    assert check(Claim(printed=target, growing=[n], remainder=1), truth).verdict == "holds"


@pytest.mark.parametrize(
    ("expression", "growing", "order", "expected"),
    [
        (tr(mu.T * S**-1 * mu) / p + tr(S) / p, [p], 0, tr(S) / p),
        (tr(ones.T * S * ones) / p + S[0, 1] / p, [p], 0, tr(ones.T * S * ones) / p),
        (tr((S1 / n1 + S2 / n2) ** -1) / n1**2, [n1, n2], 0, 0),
        (tr((S1 / n1 + S2 / n2) ** -1) / n1, [n1, n2], 0, tr((S1 / n1 + S2 / n2) ** -1) / n1),
        (sp.Sum(a[i] * n + 1 / n, (i, 1, l)) / n, [n], 1, sp.Sum(a[i], (i, 1, l))),
        (sp.log(n + 1) - sp.log(n), [n], 2, 1 / n - 1 / (2 * n**2)),
        ((1 + 1 / n) ** n, [n], 1, sp.E - sp.E / (2 * n)),
        (n**20 * (sp.exp(1 / n) - 1) ** 20, [n], 1, 1 + 10 / n),
    ],
)
def test_graded_parts(expression, growing, order, expected):
    assert normal_form(expand_in(expression, growing=growing, order=order) - expected) == 0


def test_matrices_expand_word_by_word():
    assert expand_in(S**-1, growing=n, order=0).value == S**-1
    assert expand_in(sp.MatMul(S1 + n * S2, S, 1 / n), growing=n, order=0).value == S2 * S
    assert expand_in(sp.Inverse(n * S), growing=n, order=0).value.is_ZeroMatrix


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (sp.log(1 / n), "logarithm"),
        (sp.Sum(1 / (i**i), (i, 1, n)), "range grows"),
        (sp.Sum(1 / (a[i] + n), (i, 1, l)), "mixes orders"),
        (tr((S1 + n * S2) ** -1), "as a whole"),
        (tr(Wishart("W", df=n, dim=2)), "random"),
        (sp.Determinant(S), "not known"),
        (tr(sp.MatrixSymbol("X", n, p).T * sp.MatrixSymbol("X", n, p)), "both its sides"),
        (sp.floor(1 - 1 / n), "not smooth"),
        (sp.asin(1 - 1 / n), "not smooth"),
        (sp.gamma(1 / n), "not smooth"),
        (n**l, "exponent"),
    ],
)
def test_what_cannot_be_graded_is_refused(expression, cause):
    with pytest.raises(ValueError, match=cause):
        expand_in(expression, growing=[n, p], order=1)


def test_a_logarithm_at_the_asserted_order_is_not_certified():
    claim = Claim(printed=0, growing=[n], remainder=1)
    assert check(claim, sp.log(n) / n).verdict != "holds"


def random_moment(random):
    """A moment with sizes inside its traces, and a general scale."""
    scales = [S, S / n, S1 + n * S2, S1 / n + S2, (n + 1) * S1 + S2 / (n + p)]
    x = Normal("x", mean=random.choice([mu, mu / n, 0 * mu]), cov=random.choice(scales))
    W = Wishart("W", df=n + 2 * p, scale=random.choice([S, S / n]))
    forms = [tr(x.T * x), tr(x.T * W * x), tr(x.T * W**-1 * x), tr(W * S1), tr(W**-1), tr(W**2)]
    return expectation(sp.Mul(*random.choices(forms, k=2)))


def at_size(expression, t, dimension_grows):
    """Diagonal matrices repeat their spectrum as they grow, and mu keeps its length."""
    copies = t if dimension_grows else 1
    point = {S: sp.diag(2, 3), S1: sp.diag(1, 5), S2: sp.diag(4, 1), mu: sp.Matrix([1, 2])}
    sizes = {n: sp.Integer(7 * t), p: sp.Integer(2 * copies)}
    point = {key: sp.ImmutableMatrix(value) for key, value in point.items()}

    def value(trace):
        total = 0
        for term in sp.Add.make_args(trace.arg.doit().expand()):
            factor, word = term.as_coeff_mmul()
            small = sp.trace(word.xreplace(point).doit())
            total += factor * small * (1 if word.has(mu) else copies)
        return total.xreplace(sizes)

    return expression.xreplace({x: value(x) for x in expression.atoms(tr)} | sizes)


@pytest.mark.parametrize("dimension_grows", [False, True])
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.every(3)
def test_expansions_agree_with_exact_values_at_large_sizes(seed, dimension_grows):
    random = Random(seed)
    moment, order = random_moment(random), random.randint(-2, 3)
    series = expand_in(moment, growing=[n, p] if dimension_grows else [n], order=order)
    # The remainder is O(t^-(order + 1)), so scaled by that it does not grow.
    near, far = (
        abs(at_size((moment - series).value, t, dimension_grows)) * sp.S(t) ** (order + 1)
        for t in (10**9, 10**12)
    )
    assert far <= 1.01 * near
    assert expand_in(series, growing=[n, p] if dimension_grows else [n], order=order - 1).value == (
        expand_in(moment, growing=[n, p] if dimension_grows else [n], order=order - 1).value
    )
