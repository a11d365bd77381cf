"""Scalar functions on arrays. A truth value is 1 or 0, and NaN where it is undefined."""

from collections.abc import Callable
from functools import cache

import numpy as np
import sympy as sp

from bcs_symbolic.numeric.printer import FUNCTIONS
from bcs_symbolic.runtime.engine.functions import ARRAYS, Floats

RELATIONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}


def compare(relation: Callable, a: Floats, b: Floats) -> Floats:
    return np.where(np.isnan(a) | np.isnan(b), np.nan, relation(a, b))


def choose(condition: Floats, yes: Floats, no: Floats) -> Floats:
    return np.where(condition == 1, yes, np.where(condition == 0, no, np.nan))


def _both(a: Floats, b: Floats) -> Floats:
    return np.where((a == 0) | (b == 0), 0, a * b)


def _either(a: Floats, b: Floats) -> Floats:
    return 1 - _both(1 - a, 1 - b)


FOLDS: dict[type, Callable] = {
    sp.Max: np.maximum,
    sp.Min: np.minimum,
    sp.And: _both,
    sp.Or: _either,
}


def apply(function: type, *arguments: Floats) -> Floats:
    if function in FUNCTIONS:
        return getattr(ARRAYS, FUNCTIONS[function])(*arguments)
    arguments = np.broadcast_arrays(*arguments)
    try:
        value = _from_scipy(function, len(arguments))(*arguments)
    except (NameError, NotImplementedError, TypeError, ValueError):
        raise ValueError(f"there is no numerical form of the function {function}") from None
    return np.where(np.isreal(value) & ~np.isnan(arguments).any(axis=0), np.real(value), np.nan)


@cache
def _from_scipy(function: type, count: int) -> Callable:
    symbols = sp.symbols(f"x:{count}", real=True)
    return sp.lambdify(symbols, function(*symbols), ["scipy", "numpy"])
