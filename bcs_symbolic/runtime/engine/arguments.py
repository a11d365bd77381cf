"""Reading numeric arguments, and the words in which they are refused."""

import math
import sys
from collections.abc import Iterable
from decimal import Decimal
from numbers import Integral
from numbers import Real as RealNumber
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class ExpansionWarning(UserWarning):
    """An evaluator returned NaN, because its formula does not exist or is not accurate there."""


class Argument(NamedTuple):
    name: str
    meaning: str  # completes "<name> must be ..."
    low: float
    high: float = sys.float_info.max
    whole: bool = False
    axes: int = 0  # trailing axes that belong to one design


def count(name: str, least: int = 1, axes: int = 0) -> Argument:
    return Argument(name, f"a whole number of at least {least}", least, 2**53, True, axes)


def distance(name: str, axes: int = 0) -> Argument:
    return Argument(name, "finite and not negative", 0, axes=axes)


def probability(name: str, axes: int = 0) -> Argument:
    return Argument(name, "strictly between 0 and 1", math.ulp(0), math.nextafter(1, 0), axes=axes)


def require(bad: Any, message: str, **values: Any) -> None:
    """Refuse one design if it is `bad`. The engine has its own, which finds it in a batch."""
    if bad is not False and np.any(bad):
        raise ValueError(message.format(**values))


class NotNumericError(TypeError, ValueError):
    """An argument is boolean, complex, text or some other object."""


def numbers(name: str, value: Any) -> np.ndarray:
    """The value as an integer or floating array with any mask, uncopied if it is one already.

    Exact numbers, such as fractions, long integers and SymPy's, are rounded to floats.
    """
    try:
        array = value if isinstance(value, np.ma.MaskedArray) else np.asarray(value)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a rectangular array of numbers") from None
    if array.dtype.kind in "iuf":
        return array
    if array.dtype.kind != "O":
        got = repr(value) if array.ndim == 0 else f"an array of dtype {array.dtype}"
        raise NotNumericError(f"{name} must be real numbers, got {got}")
    floats = np.empty(array.shape)
    for position, entry in np.ndenumerate(np.ma.filled(array, math.nan)):
        if (number := _rounded(entry)) is None:
            raise NotNumericError(f"{name} must be real numbers, got {entry!r}{at_index(position)}")
        floats[position] = number
    return np.ma.array(floats, mask=np.ma.getmask(array)) if np.ma.is_masked(array) else floats


def _rounded(entry: Any) -> float | None:
    """A real number as a float, which is infinite beyond their range; None for anything else."""
    # SymPy's expressions have `is_number` if they hold no symbol. A complex one has no float.
    is_number = (
        isinstance(entry, RealNumber | Decimal) or getattr(entry, "is_number", False) is True
    )
    if not is_number or isinstance(entry, bool):
        return None
    try:
        return float(entry)
    except OverflowError:
        return math.inf if entry > 0 else -math.inf
    except (TypeError, ValueError):
        return None


def as_floats(array: np.ndarray) -> NDArray[np.float64]:
    """Integers overflow silently, so everything is cast before any arithmetic."""
    floats = array.astype(np.float64, copy=False)
    return floats.filled(np.nan) if isinstance(floats, np.ma.MaskedArray) else floats


def finite_array(
    name: str, value: Any, ndim: int, least: float = -math.inf, most: float = math.inf
) -> NDArray[np.float64]:
    """A copy in floats, with `ndim` axes. Unlike an evaluator's, no entry may be missing."""
    array = as_floats(numbers(name, value))
    if not np.isfinite(array).all():
        position = np.argwhere(~np.isfinite(array))[0]
        got = f"{array[tuple(position)]}{at_index(position)}"
        raise ValueError(f"{name} must be real and finite, got {got}")
    if array.ndim != ndim:
        wanted = f"an array with ndim {ndim}" if ndim else "a single number"
        raise ValueError(f"{name} must be {wanted}, got shape {array.shape}")
    if (array < least).any():
        raise ValueError(f"{name} must be at least {least:g}, got {array.min():g}")
    if (array > most).any():
        raise ValueError(f"{name} must be at most {most:,.15g}, got {array.max():,.15g}")
    return np.array(array)


def finite_number(name: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    return float(finite_array(name, value, 0, least, most))


def whole_number(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    if (number := finite_number(name, value, least, most)) % 1:
        raise ValueError(f"{name} must be a whole number, got {number:.15g}")
    # A seed can have more digits than a float holds.
    return int(value) if isinstance(value, Integral) else int(numbers(name, value))


def checked_probability(name: str, value: Any) -> float:
    if not 0 < (number := finite_number(name, value)) < 1:
        raise ValueError(f"{name} must be a chance strictly between 0 and 1, got {number:g}")
    return number


def checked_order(order: Any, highest: int) -> int | None:
    if order is None:
        return None
    if isinstance(order, bool) or not isinstance(order, Integral) or not 0 <= int(order) <= highest:
        raise ValueError(f"order must be None or a whole number from 0 to {highest}, got {order!r}")
    return int(order)


def at_index(position: Iterable[Any]) -> str:
    indices = ", ".join(map(str, position))
    return f" at index [{indices}]" if indices else ""


def checked_tolerance(tolerance: Any, order: Any, default: float) -> float:
    if tolerance is None:
        return default
    if order is not None:
        raise ValueError("give order or tolerance, not both: a partial sum promises no accuracy")
    value = numbers("tolerance", tolerance)
    if value.ndim or not 0 < value < 1:
        raise ValueError(f"tolerance must be one number between 0 and 1, got {tolerance!r}")
    return float(value)


def unmet(tolerance: float, least: float) -> ValueError:
    """The least tolerance is rounded up to one digit, so that asking for it succeeds."""
    unit = 10.0 ** math.floor(math.log10(least))
    return ValueError(
        f"a tolerance of {tolerance:g} or less cannot be met on this design; the least that can is "
        f"{math.ceil(least / unit - 1e-9) * unit:.0e}"
    )
