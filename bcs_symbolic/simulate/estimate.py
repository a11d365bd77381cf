"""Monte Carlo estimates, and the running moments that they come from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bcs_symbolic.runtime.engine.functions import Floats


@dataclass(frozen=True)
class Estimate:
    """A simulated mean and its standard error (floats or arrays), from `runs` training sets."""

    mean: Any
    standard_error: Any
    runs: int

    def __getitem__(self, index: Any) -> "Estimate":
        return _estimate(self.mean[index], self.standard_error[index], self.runs)


def _estimate(mean: Floats, standard_error: Floats, runs: int) -> Estimate:
    if np.ndim(mean):
        return Estimate(mean, standard_error, runs)
    return Estimate(float(mean), float(standard_error), runs)


@dataclass(frozen=True)
class Moments:
    """Means (..., q) and centred cross-products (..., q, q) of `count` independent groups."""

    runs: int
    count: int
    mean: Floats
    scatter: Floats

    @classmethod
    def of(cls, values: Floats, group: int) -> "Moments":
        """Summarise values of shape (..., q, runs)."""
        groups = values.reshape(*values.shape[:-1], group, -1).mean(axis=-2)
        mean = groups.mean(axis=-1)
        groups -= mean[..., None]
        return cls(values.shape[-1], groups.shape[-1], mean, groups @ groups.mT)

    def __add__(self, other: "Moments") -> "Moments":
        count = self.count + other.count
        gap, share = other.mean - self.mean, other.count / count
        between = self.count * share * gap[..., :, None] * gap[..., None, :]
        scatter = self.scatter + other.scatter + between
        return Moments(self.runs + other.runs, count, self.mean + share * gap, scatter)

    @property
    def _error_covariance(self) -> Floats:
        return self.scatter / (self.count * (self.count - 1))

    def estimate(self) -> Estimate:
        variance = np.maximum(self._error_covariance.diagonal(axis1=-2, axis2=-1), 0)
        return Estimate(self.mean, np.sqrt(variance), self.runs)

    def covariance(self, first: int, second: int, product: int) -> Estimate:
        """The covariance of two quantities, given the place of their product among the q."""
        errors = self._error_covariance
        x, y = self.mean[..., first], self.mean[..., second]
        value = self.mean[..., product] - x * y + errors[..., first, second]
        gradient = np.zeros_like(self.mean)
        gradient[..., product] = 1
        gradient[..., first] -= y
        gradient[..., second] -= x
        variance = np.einsum("...i,...ij,...j", gradient, errors, gradient)
        return _estimate(value, np.sqrt(np.maximum(variance, 0)), self.runs)

    def controlled(self, controls: int) -> "Moments":
        """Regress out the last `controls` quantities, whose true means are zero."""
        kept = self.mean.shape[-1] - controls
        cross = self.scatter[..., kept:, :kept]
        slopes = np.linalg.solve(self.scatter[..., kept:, kept:], cross)
        mean = self.mean[..., :kept] - np.einsum("...c,...cq->...q", self.mean[..., kept:], slopes)
        # The fitted slopes cost degrees of freedom once in the residuals and once in the mean.
        inflation = ((self.count - 1) / (self.count - 1 - controls)) ** 2
        scatter = inflation * (self.scatter[..., :kept, :kept] - cross.mT @ slopes)
        return Moments(self.runs, self.count, mean, scatter)
