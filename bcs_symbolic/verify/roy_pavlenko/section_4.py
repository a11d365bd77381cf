"""Section 4: the two-block classifier and its three error rates."""

from dataclasses import replace

import sympy as sp

from bcs_symbolic.notation import Phi
from bcs_symbolic.notation.two_level import d2, n1, n2
from bcs_symbolic.papers.roy_pavlenko import section_4
from bcs_symbolic.papers.roy_pavlenko.section_4 import TRAINING_LABEL, TRAINING_SET
from bcs_symbolic.papers.roy_pavlenko.symbols import (
    Delta1,
    Delta1_hat,
    Delta2,
    Delta2_hat,
    in_blocks,
)
from bcs_symbolic.theory.two_level.structure import CompoundSymmetric
from bcs_symbolic.verify.catalogue import Reference

from .model import forms, log_ratio, optimal_error, simulated_error
from .reading import tests, tests_each


def _classifier(letters: tuple[str, sp.MatrixExpr, sp.MatrixExpr]) -> Reference:
    """The blocks are independent, so their log likelihood ratios add."""
    mean, *covariances = letters
    vectors = map(in_blocks, ("y", f"{mean}^1", f"{mean}^2"))
    return Reference(sp.Add(*map(log_ratio, *vectors, covariances)))


tests_each(_classifier, {"4.13": ("mu", Delta2, Delta1), "4.14": ("muhat", Delta2_hat, Delta1_hat)})


def _scalar_ppmc(population: int) -> sp.Expr:
    """With one variable the estimated variance cancels from U / sqrt V."""
    mean, variance = (
        sp.Add(
            *(
                coefficient * sp.prod(TRAINING_SET[vector] for vector in name.split("-"))
                for name, (coefficient, _) in forms(letter, population).items()
            )
        )
        for letter in "UV"
    )
    return Phi(mean / sp.sqrt(variance)).subs({x: TRAINING_SET[x.name] for x in (n1, n2)})


@tests("ppmc-symmetry")
def _symmetry() -> Reference:
    return Reference({TRAINING_LABEL: _scalar_ppmc(1) - _scalar_ppmc(2)})


@tests("ppmc-above-opmc")
def _ppmc_excess() -> Reference:
    optimal = optimal_error().xreplace({d2: sp.S(TRAINING_SET["delta"]) ** 2})
    return Reference({TRAINING_LABEL: _scalar_ppmc(1) - optimal})


@tests("epmc-above-opmc")
def _epmc_excess() -> Reference:
    """If the PPMC's excess were always positive, its mean would be."""
    design = section_4.UNEVEN_DESIGN
    error, optimal = simulated_error(design), optimal_error().xreplace({d2: sp.S(design.d2)})
    return Reference(
        {str(design): replace(error, mean=error.mean - float(optimal))},
        granted={str(design): sp.Symbol("mean_excess", positive=True)},
    )


@tests("opmc")
def _opmc() -> Reference:
    return Reference(optimal_error(), shown_as="bayes-error")


@tests("opmc-inverse")
def _opmc_inverse() -> Reference:
    return Reference(-2 * optimal_error().args[0], granted=-2 * section_4.OPMC.args[0])


@tests("4.15")
def _distance() -> Reference:
    precisions = CompoundSymmetric.from_blocks(Delta2, Delta1).inverse().blocks()
    blocks = zip(in_blocks("delta"), precisions, strict=True)
    return Reference(sp.Add(*(sp.Trace(delta.T * inverse * delta) for delta, inverse in blocks)))
