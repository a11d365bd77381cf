"""The table of scalar operations: all that a formula needs beyond arithmetic.

A formula receives them as `xp`, so the same text runs on floats, on arrays and on wide numbers.
"""

import math
import operator
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special

Real: TypeAlias = Any  # a float, or an array of them
Floats: TypeAlias = NDArray[np.float64]
Functions: TypeAlias = SimpleNamespace

_PEAK = 1 / math.sqrt(2 * math.pi)
_ROOT_HALF = math.sqrt(0.5)
_LEAST_LOGARITHM = -1e300  # stands for any that is too negative for a float


class Operation(NamedTuple):
    """One function.

    Attributes
    ----------
    on_floats
        A faster form for single floats, if there is one.
    logarithm
        Gives its sign and the logarithm of its size, for where the value overflows or underflows.
    is_exact
        Whether it never rounds.
    is_silent
        Whether it can overflow or underflow without telling `np.errstate`, as SciPy's do.
    """

    on_arrays: Callable
    on_floats: Callable | None = None
    logarithm: Callable | None = None
    is_exact: bool = False
    is_silent: bool = False


def choose(condition: Any, yes: Real, no: Real) -> Real:
    if isinstance(condition, bool | np.bool_):
        return yes if condition else no
    return np.where(condition, yes, no)


def _heaviside(x: Real, at_zero: Real) -> Real:
    return choose(x > 0, 1.0, choose(x < 0, 0.0, at_zero + 0 * x))


def _polygamma(order: Real, x: Real) -> Real:
    higher = np.power(-1.0, order + 1) * special.gamma(order + 1) * special.zeta(order + 1, x)
    return choose(order == 0, special.psi(x), choose(order > 0, higher, np.nan))


def _binomial(n: Real, k: Real) -> Real:
    """SciPy's is not quite whole at whole numbers, and has no value at a negative one."""
    are_whole = (np.floor(n) == n) & (np.floor(k) == k)
    is_reflected = are_whole & (n < 0)
    top = choose(is_reflected, k - n - 1, n)
    value = special.binom(top, k) * choose(is_reflected, 1 - 2 * np.mod(k, 2), 1.0)
    return choose(are_whole, choose((k < 0) | (k > top), 0.0, np.rint(value)), value)


def _log_ndtr(x: Real) -> tuple[Real, Real]:
    return 1.0, np.maximum(special.log_ndtr(x), _LEAST_LOGARITHM)


def _log_erfc(x: Real) -> tuple[Real, Real]:
    return 1.0, math.log(2) + _log_ndtr(-x / _ROOT_HALF)[1]


def _log_density(x: Real) -> tuple[Real, Real]:
    return 1.0, np.maximum(math.log(_PEAK) - 0.5 * x * x, _LEAST_LOGARITHM)


def _log_beta(a: Real, b: Real) -> tuple[Real, Real]:
    sign = special.gammasgn(a) * special.gammasgn(b) * special.gammasgn(a + b)
    return sign, special.betaln(a, b)


def _log_binomial(n: Real, k: Real) -> tuple[Real, Real]:
    sign, logarithm = _log_beta(n - k + 1, k + 1)
    is_zero = (k % 1 == 0) & (n >= 0) & ((k < 0) | ((n % 1 == 0) & (k > n)))
    return np.where(is_zero, 1.0, sign), np.where(is_zero, -np.inf, -np.log1p(n) - logarithm)


def _log_hyperbolic(sign: Real, x: Real) -> tuple[Real, Real]:
    """Far from 0, sinh and cosh are half an exponential. Near it, sinh is x."""
    return sign, np.where(np.abs(x) > 1, np.abs(x) - math.log(2), np.log(np.abs(x)))


def _elementary(name: str, logarithm: Callable | None = None) -> Operation:
    return Operation(getattr(np, name), getattr(math, name), logarithm)


def _special(function: Callable, logarithm: Callable | None = None) -> Operation:
    return Operation(function, logarithm=logarithm, is_silent=True)


OPERATIONS = {
    "sqrt": _elementary("sqrt"),
    "power": Operation(np.power, math.pow),
    "exp": _elementary("exp", lambda x: (1.0, x)),
    "expm1": _elementary("expm1", lambda x: (np.sign(x), np.where(x > 1, x, np.log(np.abs(x))))),
    "log": _elementary("log"),
    "log1p": _elementary("log1p"),
    "sinh": _elementary("sinh", lambda x: _log_hyperbolic(np.sign(x), x)),
    "cosh": _elementary("cosh", lambda x: _log_hyperbolic(1.0, x)),
    **{name: _elementary(name) for name in ("sin", "cos", "tan", "asin", "acos", "atan")},
    # A product may be -0.0, whose angle would be -pi.
    "atan2": Operation(lambda y, x: np.atan2(choose(y == 0, 0.0, y), x)),
    **{name: _elementary(name) for name in ("tanh", "asinh", "acosh", "atanh")},
    "abs": Operation(np.abs, abs, is_exact=True),
    "sign": Operation(np.sign, is_exact=True),
    "floor": Operation(np.floor, is_exact=True),
    "ceil": Operation(np.ceil, is_exact=True),
    "mod": Operation(np.mod, operator.mod, is_exact=True),
    "heaviside": Operation(_heaviside, is_exact=True),
    # Python's own max and min may drop a NaN.
    "maximum": Operation(np.maximum, lambda x, y: x if x > y or x != x else y, is_exact=True),
    "minimum": Operation(np.minimum, lambda x, y: x if x < y or x != x else y, is_exact=True),
    "if_positive": Operation(lambda x: choose(x > 0, 1.0, np.nan), is_exact=True),
    "density": Operation(
        lambda x: _PEAK * np.exp(-0.5 * x * x),
        lambda x: _PEAK * math.exp(-0.5 * x * x),
        _log_density,
    ),
    "ndtr": Operation(
        special.ndtr, lambda x: 0.5 * math.erfc(-_ROOT_HALF * x), _log_ndtr, is_silent=True
    ),
    "erfc": _special(special.erfc, _log_erfc),
    "gamma": _special(special.gamma, lambda x: (special.gammasgn(x), special.gammaln(x))),
    "lgamma": _special(lambda x: special.gammaln(choose(x > 0, x, np.nan))),
    "beta": _special(special.beta, _log_beta),
    "binomial": _special(_binomial, _log_binomial),
    "polygamma": _special(_polygamma),
    **{
        name: _special(getattr(special, name))
        for name in (
            *("erf", "erfi", "erfinv", "erfcinv", "poch", "gammainc", "gammaincc", "expi", "zeta"),
            *("jv", "yv", "iv", "kv"),
        )
    },
}

# On arguments that are known to be numbers, a truth value is a plain boolean.
_LOGIC = {
    "less": operator.lt,
    "at_most": operator.le,
    "equal": operator.eq,
    "both": operator.and_,
    "either": operator.or_,
    "negated": lambda condition: condition ^ True,
}

ARRAYS = Functions(
    **{name: x.on_arrays for name, x in OPERATIONS.items()},
    **_LOGIC,
    where=choose,
    any=np.any,
    nan=math.nan,
    inf=math.inf,
)
SCALARS = Functions(
    **vars(ARRAYS)
    | {name: x.on_floats for name, x in OPERATIONS.items() if x.on_floats}
    | {"where": lambda condition, yes, no: yes if condition else no, "any": bool}
)
