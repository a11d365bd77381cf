"""The generated two-class evaluators against references, mpmath and simulation."""

import warnings
from functools import cache, partial

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy.linalg import helmert

from bcs_evaluators import published, two_level
from bcs_symbolic.notation import two_level as symbols
from bcs_symbolic.papers.roy_pavlenko import formulas
from bcs_symbolic.simulate import raw_moments
from bcs_symbolic.theory.two_level import moments, series

NAMES = ["n_variables", "n_sites", "n1", "n2", "d2_mean"]


@pytest.mark.parametrize("order", range(4))
def test_partial_sums(reference, order):
    for row in reference("two_level_series"):
        spectrum = [float(x) for x in row["contrast_spectrum"].split()]
        design = {name: float(row[name]) for name in NAMES}
        value = two_level.epmc(**design, contrast_spectrum=spectrum, order=order)
        assert value == pytest.approx(float(row[f"order_{order}"]), abs=1e-11)


def test_exact_moments_against_raw_data():
    sigma0, sigma1 = np.array([[2, 0.5], [0.5, 1]]), np.array([[0.6, 0.1], [0.1, 0.4]])
    shift = np.array([[1.0, 0.2], [0.3, 1.0], [1.5, -0.5]])
    mean, *contrasts = helmert(3, full=True) @ shift
    spectrum = np.linalg.eigvals(
        np.linalg.solve(sigma0 - sigma1, np.transpose(contrasts) @ contrasts)
    )
    design = (2, 3, 24, 14, mean @ np.linalg.solve(sigma0 + 2 * sigma1, mean))
    exact = two_level.moments(
        **dict(zip(NAMES, design, strict=True)), contrast_spectrum=spectrum.real
    )
    simulated = raw_moments(
        means=[shift, 0 * shift], sigma0=sigma0, sigma1=sigma1, sizes=[24, 14], runs=60_000
    )
    for name, value in exact._asdict().items():
        estimate = getattr(simulated, name)
        assert abs(value - estimate.mean) < 4 * estimate.standard_error, name


@pytest.mark.parametrize("spare", range(9))
def test_moments_exist_exactly_when_they_should(spare):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = two_level.moments(n_variables=1, n1=1, n2=2 + spare, d2_mean=2)
    assert np.isfinite(result).tolist() == [spare > 2 * k - 1 for k in (1, 2, 2, 4, 3)]
    assert len(caught) == (spare < 8)


def test_bayes_error():
    assert two_level.bayes_error(d2=300) == pytest.approx(float(mpmath.ncdf(-(75**0.5))), rel=1e-12)
    assert two_level.bayes_error(d2=0, prior1=[0.2, 0.5, 0.7]).tolist() == [1, 0.5, 0]
    known = two_level.bayes_error(d2=3, prior1=0.3, population=[1, 2])
    trained = two_level.epmc(
        n_variables=2, n1=10**9, n2=10**9, d2_mean=3, prior1=0.3, population=[1, 2]
    )
    np.testing.assert_allclose(known, trained, rtol=1e-7)


@cache
def in_mpmath(expression):
    arguments = [symbols.m, symbols.u, symbols.n1, symbols.n2, symbols.d2_mean, symbols.log_odds]
    arguments += [symbols.contrast_signal(j) for j in range(1, 5)]
    expression = formulas.in_design(expression).xreplace({symbols.d2: symbols.d2_mean})
    return sp.lambdify(
        arguments, expression, [{"Phi": mpmath.ncdf, "phi": mpmath.npdf}, "mpmath"], cse=True
    )


def printed(function, n_variables, n_sites, n1, n2, d2_mean, **rest):
    return function(n_variables=n_variables, n_sites=n_sites, n1=n1, n2=n2, d2=d2_mean)


def moment(name, **design):
    return getattr(two_level.moments(**design), name)


EVALUATORS = {
    **{f"order {k}": (partial(two_level.epmc, order=k), partial(series.epmc, k)) for k in range(4)},
    **{
        k: (partial(moment, k), lambda k=k: moments.exact_moments()[k].total) for k in moments.NAMES
    },
    "limit": (partial(printed, published.roy_pavlenko_limit), lambda: formulas.LIMIT),
    "theorem 2": (partial(printed, published.roy_pavlenko_epmc), lambda: formulas.THEOREM_2),
}


@pytest.mark.parametrize("name", EVALUATORS)
def test_rounding_against_fifty_digits(name):
    evaluator, expression = EVALUATORS[name]
    designs = [(10, 3, 12, 8, 2.0), (990, 5, 400, 600, 9.0), (100, 2, 57, 58, 300.0)]
    designs += [
        (m, u, n // 2, n - n // 2 + e, 4.0)
        for n in (10**5, 10**9)
        for m in (1, n // 2)
        for u, e in [(2, 0), (500, 1000)]
    ]
    rest = {"contrast_spectrum": [1.5], "prior1": 0.25}
    together = evaluator(
        **dict(zip(NAMES, map(np.array, zip(*designs, strict=True)), strict=True)), **rest
    )
    with mpmath.workdps(50):
        for design, in_array in zip(designs, together, strict=True):
            signal = [mpmath.mpf(1.5) ** j for j in range(1, 5)]
            exact = in_mpmath(expression())(*map(mpmath.mpf, design), -mpmath.log(3), *signal)
            alone = evaluator(**dict(zip(NAMES, design, strict=True)), **rest)
            assert [alone, in_array] == pytest.approx([float(exact)] * 2, rel=1e-10, abs=0)
