"""Numbers of any size, each with a bound on its error.

A wide number is an ordinary float while that can hold it, and otherwise a sign and a logarithm.
Every operation adds its own rounding to the errors of its operands. So a result is either known to
be accurate, or it is NaN. NumPy's floating-point warnings must be off.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.functions import Floats, Real

_FLOAT = np.finfo(float)
SMALLEST_NORMAL = float(_FLOAT.tiny)
LOG_SMALLEST = math.log(_FLOAT.smallest_subnormal)
_LOG_EPSILON = math.log(_FLOAT.eps)
_WHOLE_LIMIT = 2.0**53  # floats hold every whole number below this
_HALF_PRECISION = 2.0**26  # two floats of so few digits have an exact product
ACCURACY = 2.0**-30  # the relative error of a result that is given out
_HUGE = 1e300  # a float that any number too large for one exceeds


def is_normal(x: Real) -> Any:
    """Whether a float has all its digits: it is not zero, subnormal, infinite or NaN."""
    return (_FLOAT.tiny <= np.abs(x)) & (np.abs(x) <= _FLOAT.max)


def log_size(x: Real) -> Floats:
    return np.log(np.abs(x))


def rounding(log: Real, roundings: Real = 1) -> Floats:
    """The logarithm of so many roundings of a number whose logarithm is given."""
    return np.where(np.isfinite(log), log + _LOG_EPSILON + np.log(roundings), -np.inf)


def is_whole(x: Real) -> Any:
    return (np.rint(x) == x) & (np.abs(x) < _WHOLE_LIMIT)


def _is_exact_product(a: Floats, b: Floats) -> Any:
    first, second = np.frexp(a)[0], np.frexp(b)[0]
    are_short = is_whole(first * _HALF_PRECISION) & is_whole(second * _HALF_PRECISION)
    has_power_of_two = (np.abs(first) == 0.5) | (np.abs(second) == 0.5)
    return are_short | has_power_of_two | (is_whole(a) & is_whole(b) & is_whole(a * b))


class Wide:
    """An array of them.

    `value` is the nearest float, which keeps the sign if it is 0 or infinite. `log` is the
    logarithm of the size, and `error` the logarithm of a bound on the absolute error.
    """

    __array_ufunc__ = None  # so that an array leaves `array * wide` to this class

    def __init__(self, value: Real, log: Real, error: Real) -> None:
        self.value, self.log, self.error = np.broadcast_arrays(value, log, error)

    @classmethod
    def of(cls, number: Any) -> "Wide":
        """A float is taken to be exact."""
        if isinstance(number, Wide):
            return number
        value = np.asarray(number, float)
        return cls(value, log_size(value), -np.inf)

    @classmethod
    def from_log(cls, sign: Real, log: Real, error: Real) -> "Wide":
        return cls(sign * np.exp(log), np.where(np.isnan(sign), np.nan, log), error)

    def mapped(self, rearrange: Callable[[Floats], Floats]) -> "Wide":
        return Wide(rearrange(self.value), rearrange(self.log), rearrange(self.error))

    def where(self, kept: Any, other: "Wide") -> "Wide":
        pairs = (self.value, other.value), (self.log, other.log), (self.error, other.error)
        return Wide(*(np.where(kept, own, theirs) for own, theirs in pairs))

    def less_certain(self, error: Real) -> "Wide":
        return Wide(self.value, self.log, np.logaddexp(self.error, error))

    @property
    def sign(self) -> Floats:
        return np.where(np.isnan(self.log), np.nan, np.copysign(1.0, self.value))

    @property
    def is_float(self) -> Any:
        """Whether `value` holds it with all its digits."""
        return is_normal(self.value) | np.isinf(self.log)

    @property
    def is_exact(self) -> Any:
        return self.error == -np.inf

    @property
    def has_sign(self) -> Any:
        """Whether it is exact, or too far from 0 for its error to change its sign."""
        return (self.is_exact & ~np.isnan(self.log)) | (self.error < self.log - 1)

    def floats(self, accuracy: float = ACCURACY) -> Floats:
        """The nearest floats, or NaN where they are not known to this relative accuracy."""
        allowed = np.maximum(self.log + math.log(accuracy), LOG_SMALLEST + 1)
        return np.where(self.error <= allowed, self.value, np.nan)

    def ends(self) -> tuple[Floats, Floats, Floats]:
        """A float near it, and two between which it lies."""
        is_huge = np.isinf(self.value) & np.isfinite(self.log)
        radius = np.exp(np.where(self.is_float, self.error, np.maximum(self.error, LOG_SMALLEST)))
        near = np.where(is_huge, np.where(self.has_sign, self.sign * _HUGE, np.nan), self.value)
        low = np.where(is_huge, near, self.value - radius)
        return near, low, np.where(is_huge, self.value, self.value + radius)

    def _with(self, other: "Wide", plain: "Wide", is_plain: Any, by_logs: "Wide") -> "Wide":
        """The result of arithmetic: in floats where they serve, and otherwise from logarithms."""
        return plain.where(self.is_float & other.is_float & is_plain, by_logs)

    def __neg__(self) -> "Wide":
        return Wide(-self.value, self.log, self.error)

    def __abs__(self) -> "Wide":
        return Wide(np.abs(self.value), self.log, self.error)

    def __add__(self, other: Any) -> "Wide":
        other = Wide.of(other)
        top = np.maximum(self.log, other.log)
        share = self.sign * np.exp(self.log - top) + other.sign * np.exp(other.log - top)
        sign, log = np.copysign(1.0, share), top + log_size(share)
        by_logs = Wide.from_log(sign, log, rounding(top, 2 + np.abs(top)))
        plain = self.value + other.value
        # Knuth's two-sum gives the rounding itself, so that an exact tie stays one.
        part = plain - self.value
        lost = np.nan_to_num((self.value - (plain - part)) + (other.value - part))
        rounded = Wide(plain, log_size(plain), log_size(lost))
        total = self._with(other, rounded, np.isfinite(plain) | (top == np.inf), by_logs)
        return total.less_certain(np.logaddexp(self.error, other.error))

    def _product(self, other: "Wide", plain: Floats, log: Floats, is_exact: Any) -> "Wide":
        error = rounding(log, 1 + np.abs(self.log) + np.abs(other.log))
        by_logs = Wide.from_log(self.sign * other.sign, log, error)
        size = log_size(plain)
        rounded = Wide(plain, size, np.where(is_exact, -np.inf, rounding(size)))
        return self._with(other, rounded, is_normal(plain), by_logs)

    def __mul__(self, other: Any) -> "Wide":
        other = Wide.of(other)
        plain = self.value * other.value
        is_exact = _is_exact_product(self.value, other.value)
        product = self._product(other, plain, self.log + other.log, is_exact)
        own = np.where(self.is_exact, -np.inf, self.error + np.logaddexp(other.log, other.error))
        theirs = np.where(other.is_exact, -np.inf, other.error + self.log)
        return product.less_certain(np.logaddexp(own, theirs))

    def __truediv__(self, other: Any) -> "Wide":
        other = Wide.of(other)
        plain = self.value / other.value
        is_exact = _is_exact_product(plain, other.value) & (plain * other.value == self.value)
        quotient = self._product(other, plain, self.log - other.log, is_exact)
        # A divisor that has its sign is at least half its nominal size.
        error = np.logaddexp(self.error, quotient.log + other.error) - other.log + math.log(2)
        is_defined = other.has_sign & (other.log > -np.inf)
        return quotient.less_certain(error).where(is_defined, UNDEFINED)

    def __sub__(self, other: Any) -> "Wide":
        return self + -Wide.of(other)

    def __rsub__(self, other: Any) -> "Wide":
        return -self + other

    def __rtruediv__(self, other: Any) -> "Wide":
        return Wide.of(other) / self

    __radd__, __rmul__ = __add__, __mul__


UNDEFINED = Wide(np.nan, np.nan, np.nan)
