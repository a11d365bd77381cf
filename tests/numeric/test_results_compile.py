"""Whatever `derived` and the calculus return agrees under `evaluator`, `lambdify` and `N`."""

import numpy as np
import pytest
import sympy as sp

from bcs_symbolic import Normal, Wishart, covariance, derived, evaluator, expectation, variance
from bcs_symbolic.notation.two_level import E
from bcs_symbolic.numeric.signature import python_name
from bcs_symbolic.theory.catalogue import RESULTS

WHOLE = {"m": 3, "r": 2, "u": 3, "p": 3, "l": 2, "i": 1, "j": 2, "t": 1, "n1": 31, "n2": 24}
WHOLE |= {"n": 40, "n_k": 17, "n_1": 21, "a": -1}


def agree(formulas, q=20):
    random = np.random.default_rng(1)
    whole = sp.Tuple(*formulas.values())
    unknown = {x: sp.Symbol(python_name(x)) for x in whole.atoms(E)}
    whole = whole.xreplace(unknown)
    ranks = {x.base.name: x.rank for x in whole.atoms(sp.Indexed)}
    symbols = [x for x in whole.free_symbols if not isinstance(x, sp.Indexed)]
    symbols.sort(key=str)
    values = {}
    for x in symbols:
        if x.is_Matrix:
            shape = [int(WHOLE.get(str(side), side)) for side in x.shape]
            value = random.uniform(0.1, 0.3, shape)
            square = shape[0] == shape[1]
            values[x.name] = (
                value + value.T + np.eye(shape[0]) * (1 + len(values)) if square else value
            )
        elif x.name in ranks:
            values[x.name] = random.uniform(1, 2, [2] * ranks[x.name])
        else:
            values[x.name] = (WHOLE | {"q": q}).get(x.name, random.uniform(0.1, 0.3))
    compiled = evaluator(formulas)(**values)

    # Our indexed arrays count from 1, and those of lambdify from 0.
    padded = values | {name: np.pad(values[name], (1, 0)) for name in ranks}
    names = {x: sp.Symbol(x.name) for x in symbols if not x.is_Matrix and x.name not in ranks}
    arguments = list(dict.fromkeys(names.get(x, x) for x in symbols))
    plain = sp.lambdify(arguments, list(whole.xreplace(names)), docstring_limit=0)
    point = {
        x: sp.ImmutableMatrix(values[x.name]) if x.is_Matrix else sp.sympify(values[x.name])
        for x in symbols
        if x.name not in ranks
    }
    others = plain(*(padded[x.name] for x in arguments))
    for name, formula, other in zip(formulas, whole, others, strict=True):
        number = formula.xreplace(point)
        if ranks:
            number = number.doit()
            entries = number.atoms(sp.Indexed)
            number = number.xreplace({x: sp.Float(padded[x.base.name][x.indices]) for x in entries})
        number = sp.N(number.doit().as_explicit() if number.is_Matrix else number.doit())
        for value in other, np.array(number, float):
            np.testing.assert_allclose(compiled[name], value, rtol=1e-9, atol=1e-13, err_msg=name)


@pytest.mark.parametrize("name", RESULTS)
@pytest.mark.every(9)
def test_every_derived_result(name):
    formulas = derived(name)
    has_index_q = any(", q" in key for key in formulas)
    agree(formulas, q=2 if has_index_q else 20)
    if any(
        formula.has(sp.Indexed, sp.Symbol("l", positive=True, integer=True))
        for formula in formulas.values()
    ):
        agree(derived(name, k=3))


def test_results_of_the_calculus():
    n, p = sp.symbols("n p", positive=True, integer=True)
    a, i, j = sp.Symbol("a", integer=True), *sp.symbols("i j", integer=True, nonnegative=True)
    Sigma, A, mu = (
        sp.MatrixSymbol("Sigma", p, p),
        sp.MatrixSymbol("A", p, p),
        sp.MatrixSymbol("mu", p, 1),
    )
    W, V, z = (
        Wishart("W", df=n, scale=Sigma),
        Wishart("V", df=n, dim=p),
        Normal("z", mean=mu, cov=Sigma),
    )
    results = [
        variance(z.T * W**-1 * z),
        expectation(W * A * W),
        expectation(V**-2),
        expectation(V * sp.OneMatrix(p, p) * V),
        expectation((W**-1)[i, j] * W[0, 1]),
        expectation(V[a, i] * V[j, i]),
        expectation((W * A * W)[i, j]),
        covariance(W * z, z),
    ]
    for result in results:
        agree({"result": result})


def test_symbols_are_given_by_name():
    formula, mine = derived("epmc-1")["EPMC"], sp.Symbol("m")
    (own,) = (x for x in formula.free_symbols if x.name == "m")
    expected = derived("epmc-1", m=10)["EPMC"]
    assert formula.subs(own, 10) == expected != formula.subs(mine, 10)
    assert derived("epmc-1", m=mine)["EPMC"].subs(mine, 10).free_symbols == expected.free_symbols
    assert derived("moments", n1=sp.Symbol("n2")) == derived("moments", n1="n2")
