"""Expectations over Gaussian and Wishart matrices, exact or as series. Knows no paper."""

from importlib import import_module
from typing import Any

from bcs_symbolic import notation  # noqa: F401  teaches SymPy to evaluate the results

from .exact.moments import existence_condition
from .laws import Normal, Wishart
from .statistics import covariance, cumulant, expectation, variance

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
_SERIES = {"expand_in": "series.asymptotics", "probability": "series.inequalities"}


def __getattr__(name: str) -> Any:
    if name not in _SERIES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_SERIES[name]}"), name)
