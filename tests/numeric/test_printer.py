import math
from random import Random

import mpmath
import numpy as np
import pytest
import sympy as sp

from bcs_symbolic.notation import Phi, phi
from bcs_symbolic.numeric.operations import as_calls
from bcs_symbolic.numeric.printer import Printer
from bcs_symbolic.numeric.source import Kernel
from bcs_symbolic.runtime.engine.functions import ARRAYS, SCALARS

# Named as the generator's own temporaries are.
x, y = sp.symbols("x0 x0_inv", positive=True)


def compiled(expression):
    scope = {"Functions": None, "Real": None}
    exec(Kernel("f", "A test.", [x, y], expression).render(), scope)
    return scope["f"]


def exact(expression, *point):
    with mpmath.workdps(40):
        names = {"Phi": mpmath.ncdf, "phi": mpmath.npdf}
        return float(sp.lambdify([x, y], expression, [names, "mpmath"])(*map(mpmath.mpf, point)))


def random_expression(random, depth):
    """Positive, so that every power and logarithm is real."""
    if not depth:
        return random.choice([x, y, x, y, sp.Rational(2, 3), sp.Float(1.25), sp.pi])
    a, b = (random_expression(random, random.randrange(depth)) for _ in "ab")
    exponent = random.choice([-3, -2, -1, 2, 5, 1.5, -0.25, *(sp.S(k) / 6 for k in (-9, -2, 2, 3))])
    return random.choice(
        [
            lambda: a + b,
            lambda: a * b,
            lambda: a / b,
            lambda: a**exponent,
            lambda: a ** (1 / (1 + b)),
            lambda: sp.exp(-a / (1 + a)) + sp.log(1 + b),
            lambda: Phi(a - b) + phi(a) + 2 + sp.sin(b),
            lambda: abs(a - b) + sp.Max(a, b, 1) + sp.Min(a, 2),
            lambda: sp.Piecewise((a, (x > y) & (y > 1)), (b, ~(x < 1) | sp.Eq(y, 2)), (3, y < 9)),
        ]
    )()


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.every(3)
def test_random_expressions_agree_with_mpmath(seed):
    random = Random(seed)
    expression = random_expression(random, 4) + x
    points = [(random.uniform(0.3, 3), random.uniform(0.3, 3)) for _ in range(4)]
    expected = [exact(expression, *point) for point in points]
    kernel, line = compiled(expression), Printer().doprint(as_calls(expression))
    assert kernel(ARRAYS, *np.transpose(points)) == pytest.approx(expected, rel=1e-11)
    assert [kernel(SCALARS, *point) for point in points] == pytest.approx(expected, rel=1e-11)
    direct = [eval(line, {"xp": SCALARS, x.name: a, y.name: b}) for a, b in points]
    assert direct == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize(("power", "value"), [(sp.S(1) / 3, 4), (1.5, 512), (-sp.S(2) / 3, 1 / 16)])
def test_powers_keep_their_exponents(power, value):
    assert compiled(x**power)(SCALARS, 64.0, 1.0) == pytest.approx(value)


def test_a_piecewise_is_nan_where_no_condition_holds():
    kernel = compiled(sp.Piecewise((1, x < 1), (2, x < 2)))
    assert kernel(SCALARS, 1.5, 0.0) == 2
    assert math.isnan(kernel(SCALARS, 3.0, 0.0))


@pytest.mark.parametrize(
    "part",
    [
        sp.Trace(sp.MatrixSymbol("A", 2, 2)),
        sp.airyai(x),
        sp.Function("exp")(x),
        sp.Integral(x**x, (x, 0, y)),
        sp.I,
        sp.Integer(10) ** 400,
    ],
    ids=lambda part: type(part).__name__,
)
def test_what_has_no_code_is_refused(part):
    with pytest.raises(ValueError, match=r"no code for|range of floating point"):
        compiled(x * part)
