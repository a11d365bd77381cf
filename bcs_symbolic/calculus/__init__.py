"""Exact expectations over Gaussian and Wishart matrices, and their series. Knows no paper."""

from .asymptotics import expand_in
from .moments import covariance, cumulant, existence_condition, expectation, variance
from .random_matrices import Normal, Wishart

__all__ = [
    "Normal",
    "Wishart",
    "covariance",
    "cumulant",
    "existence_condition",
    "expand_in",
    "expectation",
    "variance",
]
