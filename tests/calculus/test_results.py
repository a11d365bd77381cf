"""A result keeps its order, regime and domain, and otherwise behaves as its formula."""

import copy
import pickle
import subprocess
import sys
from random import Random

import numpy as np
import pytest
import sympy as sp

from bcs_symbolic import (
    Claim,
    Normal,
    Phi,
    Wishart,
    check,
    derived,
    evaluator,
    expand_in,
    expectation,
    phi,
    probability,
    variance,
)

n, N, p = sp.symbols("n N p", positive=True, integer=True)
x, rho = sp.symbols("x rho", real=True)
S, tr, HALF = sp.MatrixSymbol("S", p, p), sp.Trace, sp.S.Half
W, chi2, z = Wishart("W", df=n, dim=p), Wishart("c", df=n, dim=1)[0, 0], Normal("z", dim=1)[0, 0]


def log_chi2(order):
    return expectation(sp.log(chi2 / n), growing=n, order=order)


def finding(printed, truth, remainder=None, growing=(n,)):
    regime = {} if remainder is None else {"growing": growing, "remainder": remainder}
    return check(Claim(printed=printed, **regime), truth)


def verdict(*arguments, **options):
    return finding(*arguments, **options).verdict


def pickled(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize(
    "kept",
    [pickled, copy.deepcopy, sp.simplify, sp.expand, sp.factor, sp.cancel, lambda s: 2 * s - s],
)
def test_a_series_decides_only_what_its_order_reaches(kept):
    series = kept(log_chi2(1))
    true = finding(-1 / n - 1 / (3 * n**2), series, 3)
    assert (true.verdict, true.order_needed) == ("undecided", 2)
    assert "order=2" in true.reason
    assert verdict(-1 / n, series, 5) == verdict(-1 / n, series) == "undecided"
    assert verdict(-1 / n, series, 2) == "holds"
    assert verdict(-2 / n, series, 5) == verdict(-2 / n, series) == "refuted"


def test_students_t_is_not_normal():
    law = [probability(z / sp.sqrt(chi2 / n) < x, growing=n, order=k) for k in (0, 1)]
    fisher = Phi(x) - phi(x) * (x**3 + x) / (4 * n)
    assert [verdict(Phi(x), series) for series in law] == ["undecided", "refuted"]
    assert [verdict(fisher, series, 2) for series in law] == ["undecided", "holds"]
    assert check(Claim(printed=Phi(x), relation=">="), law[0]).verdict == "undecided"


def test_the_first_power_left_out_may_be_a_half():
    series = probability(chi2 - n < x * sp.sqrt(2 * n), growing=n, order=1)
    assert verdict(series.value, series, sp.Rational(3, 2)) == "holds"
    assert finding(series.value, series, 2).order_needed == sp.Rational(3, 2)
    assert verdict(0, expand_in(sp.log(n) / n**2, growing=n, order=1), 2) == "undecided"


def test_a_series_holds_in_its_own_regime_only():
    fixed, growing = (expectation(n * tr(W**-1) / p, growing=g, order=0) for g in ([n], [n, p]))
    assert verdict(1, fixed, 1) == verdict(n / (n - p), growing, 1, [n, p]) == "holds"
    assert "growing=[n]" in finding(1, fixed, 1, [n, p]).reason
    assert verdict(1, fixed.subs(p, n / 2), 1) == "undecided"
    assert verdict(2, growing.subs(p, n / 2), 1) == "holds"
    assert verdict(n, growing.subs(p, n - 1), 0) == "undecided"
    assert verdict(1, growing.subs(p, 3), 1) == "undecided"
    assert verdict(1, fixed.subs(n, 2 * N - 2), 1, [N]) == "holds"
    assert verdict(1, fixed.subs(n, N**2), 2, [N]) == "holds"
    assert verdict(1, fixed.subs(n, 30)) == "undecided"


def test_a_name_for_a_trace_has_to_grow_as_the_trace_did():
    a = sp.Symbol("a", positive=True)
    series = expectation(tr(Wishart("V", df=n, scale=S)) / n**2, growing=[n, p], order=0)
    assert verdict(a * p / n, series.subs(tr(S), a * p), 1, [n, p]) == "holds"
    assert verdict(0, series.subs(tr(S), a), 1, [n, p]) == "undecided"


def test_orders_under_arithmetic():
    s = log_chi2(1)
    found = [x.order for x in (n * s, s * s, 1 / s, sp.sqrt(-s), s + log_chi2(3), s / sp.sqrt(n))]
    assert found == [0, 2, -1, HALF, 1, sp.Rational(3, 2)]
    assert verdict(1 - 1 / n, sp.exp(s), 2) == "holds"
    assert verdict(1 - 1 / n + 1 / (2 * n**2), sp.exp(s), 3) == "undecided"
    assert expand_in(sp.exp(s), growing=n, order=4).terms == {0: 1, 1: -1 / n}
    # Two quantities that agree as far as they were derived are not known to be equal.
    other = expand_in(-1 / (n + 1), growing=n, order=1)
    assert verdict(0, s - other) == verdict(0, sp.Add(s, -other), 3) == "undecided"


def test_named_results_know_their_order():
    theorem, second = derived("theorem")["EPMC"], derived("epmc-2")["EPMC"]
    assert (theorem.order, second.order) == (1, 2)
    assert derived("variances")["plugin_var"].order == 1
    found = finding(theorem.value, derived("epmc-0")["EPMC"], 2, theorem.growing)
    assert (found.verdict, found.order_needed) == ("undecided", 1)


def student_terms():
    """Fisher's expansion of Student's law, and the term after it."""
    second = x * (3 * x**6 - 7 * x**4 - 5 * x**2 - 3) / (96 * n**2)
    return {0: Phi(x), 1: -phi(x) * (x**3 + x) / (4 * n), 2: -phi(x) * second}


def digamma_terms():
    """E log(chi2 / n) is digamma(n/2) - log(n/2)."""
    return {1: -1 / n} | {k: -sp.bernoulli(k) / k * (2 / n) ** k for k in (2, 4, 6)}


KNOWN = [
    (lambda k: probability(z / sp.sqrt(chi2 / n) < x, growing=n, order=k), student_terms(), 3),
    (log_chi2, digamma_terms(), 7),
    (
        lambda k: expectation(n / chi2, growing=n, order=k),
        {k: (2 / n) ** k for k in range(7)},
        7,
    ),
    (
        lambda k: expand_in(sp.sqrt(n) / (sp.sqrt(n) - 1), growing=n, order=k),
        {k * HALF: n ** (-k * HALF) for k in range(12)},
        6,
    ),
]


@pytest.mark.parametrize("seed", range(120))
@pytest.mark.every(3)
def test_no_verdict_on_a_series_is_wrong(seed):
    random = Random(seed)
    derive, terms, known = random.choice(KNOWN)
    order, remainder = (random.randint(low, 2 * known - 1) * HALF for low in (0, 1))
    series, factor = derive(order), n ** (random.randint(-2, 2) * HALF)
    shift = -factor.as_base_exp()[1] if factor != 1 else 0
    series = random.choice([pickled, sp.expand, lambda s: s])(series * factor)
    # A claim is false if it drops or changes a term that is larger than its remainder.
    faulty = random.choice([None, *terms])
    printed = sum(term * (random.choice([0, 2]) if k == faulty else 1) for k, term in terms.items())
    is_true = faulty is None or faulty >= remainder
    found = finding(printed * factor, series, remainder + shift)
    assert found.verdict != ("refuted" if is_true else "holds")
    if not is_true and faulty <= order:
        assert found.verdict == "refuted"
    if found.verdict == "undecided":
        assert found.order_needed > order
        again = finding(printed * factor, derive(found.order_needed) * factor, remainder + shift)
        assert again.verdict == ("holds" if is_true else "refuted")


def test_a_pickled_moment_gets_the_same_verdicts():
    A = sp.MatrixSymbol("A", p, p)
    cases = [
        (Claim(printed=p / n, relation=">"), expectation(tr(W**-1))),
        (Claim(printed=n * S.T * A), expectation(Wishart("V", df=n, scale=S) * A)),
    ]
    for claim, truth in cases:
        assert pickled(truth) == truth != truth.value
        assert check(claim, pickled(truth)).verdict == check(claim, 1 * truth).verdict == "holds"


def test_a_moment_that_does_not_exist_is_nan():
    mean = expectation(tr(W**-1))
    assert mean.subs({n: 4, p: 5}) is sp.nan and mean.subs({n: 9, p: 5}) == sp.Rational(5, 3)
    series = expand_in(mean, growing=[n, p], order=0)
    for result in mean, pickled(mean), sp.sqrt(mean**2 + 1), series, expectation(W**-1):
        with pytest.warns(UserWarning, match="needs n - p - 1 > 0"):
            values = evaluator(result, [n, p])(n=[4, 9], p=5)
        assert np.isnan(values[0]).all() and np.isfinite(values[1]).all()
    with pytest.warns(UserWarning, match="covariance"):
        values = evaluator(expectation(tr(Wishart("V", df=3, scale=S))))(S=[[[1]], [[-1]]])
    np.testing.assert_equal(values, [3, np.nan])
    with pytest.warns(UserWarning, match="does not exist"):
        assert np.isnan(evaluator(derived("moments"))(**UNDERSIZED)["var_v"])
    assert evaluator((n - p - 1) * mean, [p])(p=5) == 5


UNDERSIZED = {"m": 5, "u": 2, "n1": 5, "n2": 6, "d2_mean": 1}
UNDERSIZED |= dict.fromkeys(["d2_contrast", "c2", "log_odds"], 0)


def test_sympy_sees_the_formula():
    mean, series = expectation(tr(W**-1)), log_chi2(1)
    assert str(mean) == "p/(n - p - 1)" and sp.solve(mean - 1, n) == [2 * p + 1]
    assert sp.limit(n * mean, n, sp.oo) == p and sp.diff(series, n).value == n**-2
    assert sp.simplify(series + 1 / n) == 0 and series.coeff(n, -1) == -1
    assert sp.lambdify(n, series, cse=True)(4) == float(series.subs(n, 4)) == -0.25
    scaled = expectation(tr(Wishart("V", df=n, scale=S) ** -1))
    assert sp.N(scaled.subs({n: 9, p: 2}).subs(S.subs(p, 2), sp.diag(1, 2).as_immutable())) == 0.25


def test_fishers_z_is_fit_for_print():
    R = Wishart("R", df=n, scale=[[1, rho], [rho, 1]])
    statistic = sp.sqrt(n) * (sp.atanh(R[0, 1] / sp.sqrt(R[0, 0] * R[1, 1])) - sp.atanh(rho))
    series = probability(statistic < x, growing=n, order=1)
    # From Hotelling's cumulants: the mean rho/2n, the variance 1/n + (4 - rho^2)/2n^2, and 2/n^3.
    first = -phi(x) * (x * (8 - rho**2) / 8 + (x**3 - 3 * x) / 12) / n
    assert list(series.terms) == [0, HALF, 1]
    assert series.terms[0.5] == -rho * phi(x) / (2 * sp.sqrt(n))
    assert sp.expand(series.terms[1] - first) == 0
    assert len(str(series)) < 100
    assert sp.latex(series).endswith(r"+ O\left(n^{-3/2}\right)")
    with pytest.raises(KeyError, match="stops"):
        series.terms[2]


def test_recurring_parts_can_be_named():
    V = Wishart("V", df=n, scale=S) / n
    series = variance(tr(V), growing=[n, p], order=0).named(c=p / n, a2=tr(S**2) / p)
    assert str(series) == "2*a2*c" and series.growing == (n,)
    c, q = sp.symbols("c q", positive=True)
    mean = expectation(n * tr(W**-1) / p, growing=[n, p], order=1)
    assert verdict(1 / (1 - c) + 1 / (n * (1 - c) ** 2), mean.named({c: p / n}), 2) == "holds"
    assert mean.named({q: n - p}).terms == {0: n / q, 1: n / q**2}
    with pytest.raises(ValueError, match="stay fixed or grow"):
        mean.named(v=1 / n)
    with pytest.raises(ValueError, match="does not hold"):
        mean.named(n=p)


def test_a_matrix_series_passes_its_order_to_its_trace():
    series = expectation(Wishart("V", df=n, scale=S) ** -1, growing=n, order=1)
    assert series.terms == {1: S**-1 / n}
    assert [verdict(tr(S**-1) / n, tr(series), k) for k in (2, 3)] == ["holds", "undecided"]
    zeros = expectation(Wishart("V", df=n, dim=2) ** -1 * sp.ones(2), growing=n, order=0)
    assert verdict(0, zeros[0, 1]) == "undecided"


def test_other_peoples_expressions_are_left_alone():
    script = """
import sympy as sp
m, A = sp.Symbol("m", positive=True, integer=True), sp.MatrixSymbol("A", 2, 2)
def answers():
    total = (m + 2 * sp.Symbol("m")).subs(sp.Symbol("m"), 1)
    return total, sp.N(sp.Trace(sp.Identity(400))), sp.N(sp.Trace(sp.eye(2))), (A * A)[0, 1]
before = answers()
from bcs_symbolic import derived
derived("bayes-error"), derived("block-moments")
sp.core.cache.clear_cache()
assert answers() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_series_that_starts_later_is_no_exact_zero():
    zero = log_chi2(0)
    for holder in sp.Matrix([zero, 1])[0], sp.sin(zero), sp.diag(zero, 1)[0, 0]:
        assert verdict(-1 / n, holder, 2) == "undecided"
    tilted = expectation(sp.exp(x * (chi2 / n - 1)), growing=n, order=0)
    assert verdict(2 / n, sp.diff(tilted, x, 2).subs(x, 0), 2) == "undecided"
    assert verdict(2 / n, abs(log_chi2(1)) - log_chi2(1)) == "undecided"


def test_a_matrix_series_keeps_its_order_when_written_out():
    R = Wishart("R", df=n, scale=[[1, rho], [rho, 1]])
    series = expectation(n * R**-1, growing=n, order=0)
    for entry in sp.Matrix(series)[0, 0], series.tolist()[0][0], next(iter(series)):
        assert verdict(n / (n - 3) / (1 - rho**2), entry) == "undecided"


def test_substitutions_that_leave_the_regime():
    a, f, k = sp.Symbol("a", positive=True), sp.Function("f"), sp.IndexedBase("k")
    R = Wishart("R", df=n, scale=[[1, rho], [rho, 1]])
    cases = [
        expectation(abs(R[0, 1] / R[0, 0]), growing=n, order=0).subs(rho, 0),
        expectation(sp.Max(chi2 / n, a) - 1, growing=n, order=0).subs(a, 1),
        expand_in(a / (n + a), growing=n, order=0).subs(a, sp.log(n)),
        expand_in(a / (n + a), growing=n, order=0).replace(a, n),
        expand_in(k[0] / (n + 1), growing=n, order=0).subs(k[0], n),
        expand_in(f(0) / (n + 1), growing=n, order=0).subs(f(0), n),
    ]
    assert [verdict(0, series, 1) for series in cases] == ["undecided"] * len(cases)


def test_a_named_series_keeps_its_domain():
    series = expand_in(expectation(tr(W**-1)), growing=[n, p], order=0).named(c=p / n)
    with pytest.warns(UserWarning, match="1 - c > 0"):
        np.testing.assert_equal(evaluator(series)(c=[0.5, 2]), [1, np.nan])


def test_sympys_own_rewriting_passes_through():
    series = expand_in(expectation(tr(W**-1)), growing=n, order=2)
    assert sp.floor(100 * series.subs({n: 10, p: 1})) == 12 and series.subs(n, sp.oo).value == 0
    assert sp.solve(series.subs(n, 10) - sp.Rational(3, 25), p) == [1]
    assert sp.mathematica_code(series) == sp.mathematica_code(series.value)
