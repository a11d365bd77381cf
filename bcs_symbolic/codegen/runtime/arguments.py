"""Reading numeric arguments, and the words in which they are refused."""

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


def count(name: str) -> Argument:
    return Argument(name, "a whole number of at least 1", 1, 2**53, whole=True)


def distance(name: str) -> Argument:
    return Argument(name, "finite and not negative", 0)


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


def checked_order(order: Any, highest: int) -> int:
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
