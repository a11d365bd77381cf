"""The linear rule, block by block.

An orthogonal change of sites splits a subject into independent parts: the scaled site average,
with covariance Sigma0 + (u - 1) Sigma1, and u - 1 contrasts that share Sigma0 - Sigma1. Each part
is an array (subjects, columns, variables), and no matrix is larger than variables x variables.

A covariate, which has one value for each subject, has no contrasts, and is in the first part alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bcs_symbolic.applied.data.covariance import SingularError, inverse_root, ledoit_wolf
from bcs_symbolic.runtime.engine.functions import Floats

Codes = NDArray[np.intp]

_ROUNDING = 1e-13  # spread below this share of a variable's size is rounding error
_WHERE = ("within classes", "in the differences between a subject's sites")
_CONSTANT = (
    "variable {} is constant within each class once a subject's sites are averaged; leave it out",
    "variable {} changes alike in all subjects of a class; leave it out or use constant means",
)


def changing(values: Floats) -> Codes:
    """The variables of (subjects, sites, variables) that are not covariates."""
    for some in values[:64], values:  # the first few subjects settle most samples
        if (changes := (some != some[:, :1]).any(axis=(0, 1))).all():
            break
    return np.flatnonzero(changes)


def split(values: Floats, varying: Codes | None = None) -> list[Floats]:
    """The mean part of (subjects, sites, variables) and the contrasts, if any, of those `varying`.

    A Householder reflection stands in for Helmert's matrix. Any orthonormal contrasts give the
    same rule, and these cost O(u).
    """
    _, u, m = values.shape
    if u == 1:
        return [values.copy()]
    contrasts = values[:, 1:] - values[:, :1]
    total = np.einsum("nsm->nm", contrasts)[:, None]
    contrasts -= total / (u + u**0.5)
    if varying is not None and len(varying) < m:
        contrasts = contrasts.take(varying, axis=2)
    mean = u**0.5 * values[:, :1] + total / u**0.5
    return [mean, contrasts] if contrasts.size else [mean]


class Block(NamedTuple):
    """The estimates for one part."""

    means: Floats  # (classes, columns, variables)
    covariance: Floats  # after shrinkage
    whitener: Floats
    df: int
    shrinkage: float

    def white_means(self) -> Floats:
        return (self.means - self.means.mean(axis=0)) @ self.whitener

    def scores(self, part: Floats) -> Floats:
        white = self.white_means()
        weights = (white @ self.whitener.T).reshape(len(white), -1)
        centred = (part - self.means.mean(axis=0)).reshape(len(part), -1)
        return centred @ weights.T - (white**2).sum(axis=(1, 2)) / 2


class Rule(NamedTuple):
    """A trained rule. With constant means it has the mean block alone."""

    blocks: list[Block]
    sizes: Codes
    priors: Floats

    def scores(self, parts: Sequence[Floats]) -> Floats:
        """Log posterior odds, (subjects, classes)."""
        shares = (block.scores(part) for block, part in zip(self.blocks, parts, strict=False))
        return sum(shares, np.log(self.priors))


class Sample(NamedTuple):
    """Training subjects, with the settings that turn them into a rule."""

    parts: list[Floats]
    codes: Codes
    priors: Floats | None  # None follows the class proportions
    shrinkage: float | None  # None is Ledoit and Wolf's choice
    varying: Codes | None = None  # the variables in the contrasts; None is all

    def take(self, subjects: Codes) -> "Sample":
        parts = [x.take(subjects, axis=0) for x in self.parts]
        return self._replace(parts=parts, codes=self.codes[subjects])

    def fit(self) -> Rule:
        sizes = np.bincount(self.codes)
        self._check_sizes(len(sizes))
        with np.errstate(over="ignore", invalid="ignore"):
            moments = [_moments(part, self.codes, sizes) for part in self.parts]
        size, blocks = np.zeros(self.parts[0].shape[2]), []
        held = [
            np.arange(len(size)),
            np.arange(len(size)) if self.varying is None else self.varying,
        ]
        spreads = [np.sqrt(covariance.diagonal()) for _, _, covariance, _ in moments]
        for (means, *_), spread, variables in zip(moments, spreads, held, strict=False):
            size[variables] += spread + abs(means).max(axis=(0, 1))
        for j in np.flatnonzero(~np.isfinite(size)):
            raise SingularError("variable {} is too large to square; rescale it", [int(j)])
        for spread, variables, message in zip(spreads, held, _CONSTANT, strict=False):
            for j in variables[spread <= _ROUNDING * size[variables]]:
                raise SingularError(message, [int(j)])
        for found, variables, where in zip(moments, held, _WHERE, strict=False):
            try:
                blocks.append(self._block(*found, where))
            except SingularError as error:
                raise SingularError(
                    error.template, variables[[*error.variables]].tolist()
                ) from None
        return Rule(blocks, sizes, sizes / sizes.sum() if self.priors is None else self.priors)

    def _check_sizes(self, k: int) -> None:
        n, _, m = self.parts[0].shape
        if n == k:
            raise SingularError("every class has one subject, so no covariance can be estimated")
        if n - k < m and self.shrinkage == 0:
            raise SingularError(
                f"{m} variables need at least {m + k} subjects in {k} classes, and there are {n}; "
                "use shrinkage or fewer variables"
            )

    def _block(
        self, means: Floats, residuals: Floats, covariance: Floats, df: int, where: str
    ) -> Block:
        weight = ledoit_wolf(residuals, covariance) if self.shrinkage is None else self.shrinkage
        if weight:
            covariance = (1 - weight) * covariance + weight * np.diag(covariance.diagonal())
        return Block(means, covariance, inverse_root(covariance, where), df, weight)


def _moments(part: Floats, codes: Codes, sizes: Codes) -> tuple[Floats, Floats, Floats, int]:
    """Class means, residuals, the unbiased pooled covariance and its degrees of freedom."""
    (n, r, m), k = part.shape, len(sizes)
    members = (codes == np.arange(k)[:, None]).astype(float)
    means = (members @ part.reshape(n, -1) / sizes[:, None]).reshape(k, r, m)
    residuals = means.take(codes, axis=0)
    rows = np.subtract(part, residuals, out=residuals).reshape(-1, m)
    return means, residuals, rows.T @ rows / ((n - k) * r), (n - k) * r
