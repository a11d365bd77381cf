"""What a named result is. `two_level.results` and `multiclass.results` list them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp

from bcs_symbolic.codegen.typeset import latex


class Equation(NamedTuple):
    name: str
    latex_name: str
    value: sp.Basic
    exists: sp.Basic = sp.true
    defines: sp.Symbol | None = None  # a shorthand that the equations before it may use


def definition(symbol: sp.Symbol, value: sp.Basic) -> Equation:
    return Equation(symbol.name, latex(symbol), value, defines=symbol)


def inlined(equations: Sequence[Equation], chosen: Callable[[sp.Basic], bool]) -> list[Equation]:
    """With the shorthands whose values are `chosen` written out, and without any left unused."""
    values: dict[sp.Symbol, sp.Basic] = {}
    kept = []
    for equation in reversed(equations):
        value = equation.value.xreplace(values)
        if equation.defines is not None and chosen(value):
            values[equation.defines] = value
        else:
            kept.append(equation._replace(value=value))
    used: set[sp.Basic] = set()
    needed = []
    for equation in reversed(kept):
        if equation.defines is None or equation.defines in used:
            needed.append(equation)
            used |= equation.value.atoms(sp.Symbol)
    return needed


@dataclass(frozen=True)
class Result:
    """`equations` derives it. In `meaning`, text between dollar signs is LaTeX."""

    title: str
    meaning: str
    equations: Callable[[], list[Equation]]
    typeset: bool = True  # False for those too long for the generated documents


@dataclass(frozen=True)
class Chapter:
    title: str
    notation: str
    results: Mapping[str, Result]
