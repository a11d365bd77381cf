"""Symbols that stand for a value while a series is worked out."""

from typing import Any

import sympy as sp


class Standing(sp.Dummy):
    """A symbol that stands for its `value`."""

    value: sp.Expr

    @classmethod
    def of(cls, value: sp.Expr) -> Any:
        symbol = cls(real=True)
        symbol.value = value
        return symbol

    @classmethod
    def resolved(cls, expression: sp.Expr) -> sp.Expr:
        """With the value of each symbol of this class put in."""
        return expression.xreplace({x: cls.resolved(x.value) for x in expression.atoms(cls)})


class Held(Standing):
    """A long coefficient, kept whole so that the arithmetic round it stays short."""

    @classmethod
    def of(cls, value: sp.Expr, always: bool = False) -> Any:
        return super().of(value) if always or value.has(sp.Add) else value
