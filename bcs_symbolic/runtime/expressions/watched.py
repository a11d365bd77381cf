"""The operations on ordinary floats, for a formula whose arguments may be of any size.

Whatever might have lost its value to overflow or underflow becomes NaN, or is reported through
`np.errstate`. The caller then works those designs out again in wide numbers.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.functions import ARRAYS, OPERATIONS, Functions, Real, choose

# Two values within this range can still be multiplied, so one far tail stops no other design.
SAFE_SIZE = 2.0**500
_SAFE_EXPONENT = math.log(SAFE_SIZE)


def watching() -> np.errstate:
    return np.errstate(all="ignore", over="raise", under="raise", divide="raise")


def _within_range(function: Callable) -> Callable:
    def watched(*arguments: Real) -> Real:
        value = function(*arguments)
        size = np.abs(value)
        return choose((size > 1 / SAFE_SIZE) & (size < SAFE_SIZE), value, np.nan)

    return watched


def _below(limit: float, function: Callable) -> Callable:
    return lambda x: function(choose(np.abs(x) < limit, x, np.nan))


def _watched_power(x: Real, y: Real) -> Real:
    """NumPy takes NaN to the power 0, and 1 to the power NaN, for 1."""
    with np.errstate(under="ignore", over="ignore"):
        value = np.power(x, y)
    size = np.abs(value)
    is_safe = ((size > 1 / SAFE_SIZE) | (x == 0)) & (size < SAFE_SIZE)
    return choose(is_safe & (x == x) & (y == y), value, np.nan)


def _truth(holds: Any, fails: Any) -> Real:
    return choose(holds, 1.0, choose(fails, 0.0, np.nan))


def both_true(a: Real, b: Real) -> Real:
    """A truth value is 1, 0, or NaN where it is undefined. One that is false settles a pair."""
    return _truth((a == 1) & (b == 1), (a == 0) | (b == 0))


def either_true(a: Real, b: Real) -> Real:
    return _truth((a == 1) | (b == 1), (a == 0) & (b == 0))


WATCHED = Functions(
    **vars(ARRAYS)
    | {name: _within_range(x.on_arrays) for name, x in OPERATIONS.items() if x.is_silent}
    | {
        "exp": _below(_SAFE_EXPONENT, np.exp),
        "density": _below(math.sqrt(2 * _SAFE_EXPONENT), ARRAYS.density),
        "power": _watched_power,
        "less": lambda a, b: _truth(a < b, a >= b),
        "at_most": lambda a, b: _truth(a <= b, a > b),
        "equal": lambda a, b: _truth(a == b, (a < b) | (a > b)),
        "both": both_true,
        "either": either_true,
        "negated": lambda truth: 1.0 - truth,
        "where": lambda truth, yes, no: choose(truth == 1, yes, choose(truth == 0, no, np.nan)),
    }
)
