"""Sums over indices as calls of `einsum`, with the batch on the trailing axes."""

from collections.abc import Sequence
from string import ascii_lowercase

import sympy as sp
from sympy.core.symbol import Str

from bcs_symbolic.calculus.indexed import indices_of, open_terms

from .operations import Call


class Einsum(Call):
    """Subscripts, then arrays."""


def as_einsums(expression: sp.Expr, free: Sequence[sp.Symbol] = ()) -> sp.Expr:
    """Each array becomes a symbol of its name, and `1/x[i]` an entry of `x_reciprocal`.

    A Kronecker delta uses the array `eye`, and a free index that a term lacks uses `ones`.
    """
    terms = []
    for scalar, factors, _ in open_terms(expression):
        operands = sorted(((_array(f), indices_of(f)) for f in factors), key=_spelling)
        used = dict.fromkeys(index for _, indices in operands for index in indices)
        operands += [("ones", (index,)) for index in free if index not in used]
        letters = {index: str(index) for index in free}
        letters |= dict(zip([x for x in used if x not in free], ascii_lowercase, strict=False))
        if operands:
            inputs = ",".join("".join(map(letters.__getitem__, x)) + "..." for _, x in operands)
            subscripts = f"{inputs}->{''.join(map(str, free))}..."
            scalar *= Einsum(Str(subscripts), *(sp.Symbol(name) for name, _ in operands))
        terms.append(scalar)
    return sp.Add(*terms)


def _array(factor: sp.Expr) -> str:
    if isinstance(factor, sp.KroneckerDelta):
        return "eye"
    return f"{factor.base.base}_reciprocal" if factor.is_Pow else str(factor.base)


def _spelling(operand: tuple[str, tuple]) -> tuple:
    name, indices = operand
    return name, [index.name for index in indices]
