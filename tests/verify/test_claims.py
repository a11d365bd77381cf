"""Every verdict must come from the printed form: change that, and the verdict follows."""

from dataclasses import replace
from decimal import Decimal

import pytest
import sympy as sp

from bcs_symbolic.verify import catalogue
from bcs_symbolic.verify.checker import parts

OPPOSITE = {"<": ">", "<=": ">", ">": "<", ">=": "<"}


def mutated(value):
    """The value with one coefficient changed."""
    if isinstance(value, Decimal):
        return (value * Decimal("1.5") + Decimal("0.05")).quantize(value) + Decimal(1).scaleb(
            value.as_tuple().exponent
        )
    value = sp.sympify(value)
    if isinstance(value, sp.MatrixBase):
        return value.applyfunc(mutated)
    if value.is_Matrix:
        return value + (
            sp.OneMatrix(*value.shape) if value.is_ZeroMatrix else sp.Add.make_args(value)[0]
        )
    return value + (value.as_ordered_terms()[0] / 2 if value != 0 else 1)


def mutant(claim):
    if claim.relation != "=":
        return replace(claim, relation=OPPOSITE[claim.relation])
    label, value = next(iter(parts(claim.printed).items()))
    return replace(
        claim, printed=parts(claim.printed) | {label: mutated(value)} if label else mutated(value)
    )


@pytest.mark.parametrize("claim_id", catalogue.select())
def test_verdict_follows_the_printed_form(claim_id):
    found, reference = catalogue.finding(claim_id), catalogue.reference(claim_id)
    plain = replace(found.claim, cases={}, correction=None)
    if found.verdict == "holds":
        assert reference.check(mutant(plain)).verdict == "refuted"
    elif found.verdict == "refuted":
        assert found.residual is not None
        assert found.counter_example is not None
        assert (
            reference.check(replace(plain, printed=found.correct, relation="=")).verdict == "holds"
        )
        assert found.claim.correction in (None, found.correct), "the amendment does not check out"
        assert not found.inherited or catalogue.root_causes(found)
    else:
        assert found.claim.scan or found.method == "simulation", "undecided without a reason"
