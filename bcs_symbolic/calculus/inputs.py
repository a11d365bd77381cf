"""Checks on the expressions that users hand to the calculus."""

from collections import Counter
from typing import Any

import sympy as sp


def as_expression(value: Any) -> sp.Basic:
    try:
        return sp.sympify(value, strict=True)
    except sp.SympifyError:
        raise ValueError(f"expected a SymPy expression or a number, got {value!r}") from None


def refuse_namesakes(*expressions: sp.Basic) -> None:
    """SymPy treats n and a positive n as unrelated, which would change an answer unnoticed."""
    symbols = {x for e in expressions for x in e.free_symbols if type(x) is sp.Symbol}
    if repeated := [name for name, count in Counter(map(str, symbols)).items() if count > 1]:
        raise ValueError(f"two symbols are named {min(repeated)} but differ in their assumptions")
