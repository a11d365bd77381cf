"""The table of scalar operations, on wide numbers."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..engine.functions import OPERATIONS, Floats, Functions, Operation
from .watched import both_true, either_true
from .wide import LOG_SMALLEST, UNDEFINED, Wide, is_normal, is_whole, rounding

_FUNCTION_ROUNDINGS = 4  # the error allowed for in a library's own function


def _at_floats(operation: Operation, arguments: list[Floats]) -> Wide:
    plain = Wide.of(operation.on_arrays(*arguments))
    if operation.is_exact:
        return plain
    if operation.logarithm:
        sign, log = operation.logarithm(*arguments)
        beyond = Wide.from_log(sign, log, rounding(log, _FUNCTION_ROUNDINGS * (1 + np.abs(log))))
        beyond = beyond.where(log < np.inf, UNDEFINED)
    else:
        # A zero may be an underflow, unless it is one such as sin 0 or log 1. SciPy's functions
        # give 0 well above the smallest float, so theirs has no bound.
        roots = (0, 1, 2) if len(arguments) == 1 else (0,)
        is_root = (plain.value == 0) & np.isin(arguments[-1], roots)
        bound = np.nan if operation.is_silent else LOG_SMALLEST
        beyond = plain.less_certain(np.where(is_root, -np.inf, bound))
        beyond = beyond.where(np.isfinite(plain.value), UNDEFINED)
    rounded = plain.less_certain(rounding(plain.log, _FUNCTION_ROUNDINGS))
    return rounded.where(is_normal(plain.value), beyond)


def _by_trial(operation: Operation, *arguments: Wide) -> Wide:
    """The function's error is how far it moves when each argument moves by its own."""
    ends = [x.ends() for x in arguments]
    near = [x[0] for x in ends]
    result = centre = _at_floats(operation, near)
    for place, (_, low, high) in enumerate(ends):
        for end in low, high:
            if np.any(has_moved := end != near[place]):
                moved = _at_floats(operation, [*near[:place], end, *near[place + 1 :]])
                result = result.less_certain(np.where(has_moved, (moved - centre).log, -np.inf))
    return result


def _log(x: Wide) -> Wide:
    relative = x.error - x.log + math.log(2)
    value = Wide.of(x.log)
    is_positive = x.has_sign & (x.sign > 0) & (x.log > -np.inf)
    return value.less_certain(np.logaddexp(relative, rounding(value.log))).where(
        is_positive, UNDEFINED
    )


def _log1p(x: Wide) -> Wide:
    return _log(x + 1).where(x.log > 0, _by_trial(OPERATIONS["log1p"], x))


def _power(base: Wide, exponent: Wide) -> Wide:
    size = _by_trial(OPERATIONS["exp"], exponent * _log(abs(base)))
    sign = np.where(
        base.sign > 0, 1.0, np.where(exponent.is_exact, (-1.0) ** exponent.value, np.nan)
    )
    result = size * sign
    # Where the power is a float, that is the more accurate, and exact for small whole numbers.
    plain = Wide.of(np.power(base.value, exponent.value))
    is_exact = base.is_exact & exponent.is_exact & is_whole(base.value) & is_whole(plain.value)
    error = np.where(is_exact, -np.inf, result.error)
    is_plain = base.is_float & exponent.is_float & is_normal(plain.value) & ~np.isnan(result.log)
    result = Wide(plain.value, plain.log, error).where(is_plain, result)
    # A positive power of a base that may be zero is no larger than that of the base's bound.
    bound = exponent.value * np.logaddexp(base.log, base.error)
    near_zero = Wide.of(0.0).less_certain(bound).where(exponent.value > 0, UNDEFINED)
    result = result.where(base.has_sign & (base.log > -np.inf), near_zero)
    return Wide.of(1.0).where((exponent.log == -np.inf) & ~np.isnan(base.log), result)


def _sign(x: Wide) -> Floats:
    """-1, 0 or 1; NaN where the error hides it."""
    return np.where(x.has_sign, np.where(x.log == -np.inf, 0.0, x.sign), np.nan)


def _compared(holds: Callable[[Floats], Any], a: Wide, b: Wide) -> Wide:
    side = _sign(a - b)
    return Wide.of(np.where(np.isnan(side), np.nan, holds(side)))


def _chosen(truth: Wide, yes: Wide, no: Wide) -> Wide:
    return yes.where(truth.value == 1, no.where(truth.value == 0, UNDEFINED))


def _larger(a: Wide, b: Wide) -> Wide:
    gap = a - b
    doubt = np.where(gap.has_sign, -np.inf, gap.error)
    return a.where(gap.sign > 0, b).less_certain(doubt)


def _heaviside_step(x: Wide, at_zero: Wide) -> Wide:
    return at_zero.where(_sign(x) == 0, Wide.of((_sign(x) + 1) / 2))


def _on_any_numbers(function: Callable[..., Wide]) -> Callable[..., Wide]:
    return lambda *arguments: function(*map(Wide.of, arguments))


_WIDE_OPERATIONS: dict[str, Callable[..., Wide]] = {
    **{name: partial(_by_trial, operation) for name, operation in OPERATIONS.items()},
    "log": _log,
    "log1p": _log1p,
    "power": _power,
    "sqrt": lambda x: _power(x, Wide.of(0.5)),
    "abs": abs,
    "sign": lambda x: Wide.of(_sign(x)),
    "heaviside": _heaviside_step,
    "maximum": _larger,
    "minimum": lambda a, b: -_larger(-a, -b),
    "if_positive": lambda x: Wide.of(np.where(_sign(x) > 0, 1.0, np.nan)),
    "less": partial(_compared, lambda side: side < 0),
    "at_most": partial(_compared, lambda side: side <= 0),
    "equal": partial(_compared, lambda side: side == 0),
    "both": lambda a, b: Wide.of(both_true(a.value, b.value)),
    "either": lambda a, b: Wide.of(either_true(a.value, b.value)),
    "negated": lambda truth: 1 - truth,
    "where": _chosen,
}
WIDE = Functions(
    **{name: _on_any_numbers(function) for name, function in _WIDE_OPERATIONS.items()},
    nan=math.nan,
    inf=math.inf,
)
