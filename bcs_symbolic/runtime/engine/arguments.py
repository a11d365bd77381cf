"""Reading numeric arguments, and the words in which they are refused."""

import math
import sys
from collections.abc import Iterable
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


def numbers(name: str, value: Any) -> np.ndarray:
    """The value as an integer or floating array, uncopied and with any mask."""
    try:
        array = value if isinstance(value, np.ma.MaskedArray) else np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} must be a rectangular array of numbers") from None
    if array.dtype.kind not in "iuf":
        got = repr(value) if array.ndim == 0 else f"an array of dtype {array.dtype}"
        raise NotNumericError(f"{name} must be real numbers, got {got}")
    return array


class NotNumericError(TypeError, ValueError):
    """An argument is boolean, complex, text or some other object."""


def as_floats(array: np.ndarray) -> NDArray[np.float64]:
    """Integers overflow silently, so everything is cast before any arithmetic."""
    floats = array.astype(np.float64, copy=False)
    return floats.filled(np.nan) if isinstance(floats, np.ma.MaskedArray) else floats


def checked_order(order: Any, highest: int) -> int | None:
    if order is None:
        return None
    if (
        isinstance(order, bool)
        or not isinstance(order, int | np.integer)
        or not 0 <= order <= highest
    ):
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
