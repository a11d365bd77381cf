"""Expectations over Gaussian and Wishart matrices, exact or as series. Knows no paper."""

from .asymptotics import expand_in
from .moments import existence_condition
from .probability import probability
from .random_matrices import Normal, Wishart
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
