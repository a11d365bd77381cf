"""Expectations over Gaussian and Wishart matrices, exact or as series. Knows no paper."""

from importlib import import_module
from typing import Any

from .hooks import teach_lambdify
from .laws import Normal, Wishart
from .statistics import covariance, cumulant, existence_condition, expectation, variance

teach_lambdify()

__all__ = [
    "Normal",
    "Wishart",
    "covariance",
    "cumulant",
    "existence_condition",
    "expand_in",
    "expectation",
    "probability",
    "variance",
]

# The series load on first use, so that an exact moment does not pay for them.
_SERIES = {"expand_in": "series.constants", "probability": "series.inequalities"}


def __getattr__(name: str) -> Any:
    if name not in _SERIES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_SERIES[name]}"), name)
