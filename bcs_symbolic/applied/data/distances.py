"""Distances between the classes, less the part that sampling noise adds.

A block's signal is the Gram matrix of its whitened class means. It is held in k - 1 contrasts
between classes, scaled so that the noise in the means has covariance I.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from bcs_evaluators._distances import gram_covariance, gram_mean
from bcs_evaluators._runtime.engine.functions import SCALARS
from bcs_symbolic.applied.data.rule import Rule
from bcs_symbolic.applied.planning.design import Design
from bcs_symbolic.runtime.engine.functions import Floats


class Signal(NamedTuple):
    """What a rule trained without shrinkage says about the class means."""

    rule: Rule
    to_classes: Floats  # (k, k - 1), from the contrasts back to class means
    means: list[Floats]  # by block, (k - 1, columns, variables), with an unbiased precision
    unbiased: Floats  # (blocks, k - 1, k - 1); may have negative eigenvalues
    roots: Floats  # of Gram matrices near those, which a population can have

    @classmethod
    def of(cls, rule: Rule) -> "Signal":
        scale = np.sqrt(rule.sizes)[:, None]
        basis = null_space(scale.T)
        means, grams = [], []
        for block in rule.blocks:
            k, r, m = block.means.shape
            inflation, noise = gram_mean(SCALARS, m, r, block.df)
            white = block.white_means() / np.sqrt(inflation)
            rows = (basis * scale).T @ white.reshape(k, -1)
            means.append(rows.reshape(k - 1, r, m))
            grams.append(rows @ rows.T - noise * np.eye(k - 1))
        return cls(rule, basis / scale, means, np.array(grams), _possible_roots(np.array(grams)))

    @property
    def possible(self) -> Floats:
        return self.roots @ self.roots.mT

    def design(self) -> Design:
        """The contrasts' signal takes as few directions as it can; their number matters little."""
        k, m = len(self.rule.sizes), self.means[0].shape[2]
        signals = []
        for root, means in zip(self.roots, self.means, strict=True):
            points = (self.to_classes @ root)[:, : means[0].size]
            width = min(m, k - 1)
            padded = np.pad(points, [(0, 0), (0, -points.shape[1] % width)])
            signals.append(padded.reshape(k, -1, width))
        return Design(
            n_variables=m,
            n_sites=sum(means.shape[1] for means in self.means),
            sizes=self.rule.sizes,
            priors=self.rule.priors,
            mean_signal=signals[0][:, 0],
            contrast_signal=signals[1] if len(signals) > 1 else None,
        )

    def noise_directions(self) -> Floats:
        """Matrices shaped like `unbiased`, whose sum with N(0, 1) weights varies as it does."""
        blocks, l, _ = self.unbiased.shape
        count = l * (l + 1) // 2
        directions = np.zeros((blocks, count, blocks, l, l))
        for j, (block, means) in enumerate(zip(self.rule.blocks, self.means, strict=True)):
            values, vectors = np.linalg.eigh(_gram_covariance(means, self.possible[j], block.df))
            scaled = vectors[:, -count:] * np.sqrt(values[-count:])
            directions[j, :, j] = scaled.T.reshape(count, l, l)
        return directions.reshape(-1, blocks, l, l)

    def raised(self, noise: Floats, standard_errors: float) -> "Signal":
        """A possible signal that is stronger in every direction, given `noise_directions`."""
        grams = self.possible + standard_errors * positive_power((noise @ noise).sum(axis=0), 0.5)
        return self._replace(roots=positive_power(grams, 0.5))

    def unbiased_d2(self) -> Floats:
        return squared_distances(self.to_classes @ self.unbiased.sum(axis=0) @ self.to_classes.T)


def _gram_covariance(means: Floats, gram: Floats, df: int) -> Floats:
    """The covariance of a block's flattened Gram estimate: from the means, then the precision.

    The second part is taken at the observed means. Averaging over the order within each pair of
    indices supplies the terms that mirror those written here.
    """
    l, r, m = means.shape
    signal, noise, chained, paired = gram_covariance(SCALARS, m, r, df)
    terms = np.einsum("ac,bd->abcd", np.eye(l), 4 * signal * gram + 2 * noise * np.eye(l))
    if r < m:
        products = means[:, None] @ means.mT
        fourth = np.einsum("bcxy,dayx->abcd", products, products)
    else:
        products = means[:, None].mT @ means
        fourth = np.einsum("abxy,cdyx->abcd", products, products)
    observed = np.einsum("axy,bxy->ab", means, means)
    terms += 2 * chained * fourth + paired * np.multiply.outer(observed, observed)
    terms = (terms + terms.swapaxes(0, 1)) / 2
    return ((terms + terms.swapaxes(2, 3)) / 2).reshape(l * l, l * l)


def _possible_roots(grams: Floats) -> Floats:
    """Roots, longest column first, of semidefinite matrices that keep the sum of `grams`.

    Dropping each block's negative part alone would overstate a signal that lies in one block.
    """
    values, vectors = np.linalg.eigh(grams)
    roots = (vectors * np.sqrt(values.clip(0))[:, None])[:, :, ::-1]
    clipped = (roots @ roots.mT).sum(axis=0)
    return positive_power(grams.sum(axis=0), 0.5) @ positive_power(clipped, -0.5) @ roots


def positive_power(matrices: Floats, exponent: float) -> Floats:
    """A power of the positive part of each symmetric matrix."""
    values, vectors = np.linalg.eigh(matrices)
    kept = values > 1e-12 * abs(values).max(axis=-1, keepdims=True)
    return vectors * (kept * np.where(kept, values, 1) ** exponent)[..., None, :] @ vectors.mT


def squared_distances(gram: Floats) -> Floats:
    lengths = gram.diagonal(0, -2, -1)
    return lengths[..., None] + lengths[..., None, :] - gram - gram.mT


def sample_gram(rule: Rule) -> Floats:
    """Inner products of the estimated class means under the estimated covariance, (k, k)."""
    points = np.hstack([block.white_means().reshape(len(rule.sizes), -1) for block in rule.blocks])
    return points @ points.T
