"""What a named result is. `two_level.results` and `multiclass.results` list them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp
from sympy.core.symbol import Str

from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.calculus.results import Parts, qualified
from bcs_symbolic.calculus.series.constants import in_the_limit
from bcs_symbolic.calculus.series.reading import big_o
from bcs_symbolic.calculus.series.regime import Regime
from bcs_symbolic.calculus.series.remainder import Remainder
from bcs_symbolic.notation.typeset import latex


class Accuracy(NamedTuple):
    """A formula is its quantity through `order`, in whole powers, as these symbols grow."""

    growing: tuple[sp.Basic, ...]
    order: int


class Equation(NamedTuple):
    name: str
    latex_name: str
    value: sp.Basic
    exists: sp.Basic = sp.true
    defines: sp.Symbol | None = None  # a shorthand that the equations before it may use
    accuracy: Accuracy | None = None  # None if it is exact


def latex_value(equation: Equation) -> str:
    """With its remainder, if it is a series."""
    if not equation.accuracy:
        return latex(equation.value)
    return f"{latex(equation.value)} + {big_o('n', equation.accuracy.order + 1)}"


def definition(symbol: sp.Symbol, value: sp.Basic) -> Equation:
    return Equation(symbol.name, latex(symbol), value, defines=symbol)


def limited(equation: Equation, source: Sequence[sp.Basic], point: Mapping) -> sp.Basic:
    """Its value as a result that knows its limits, once `point` is put into its `source`."""
    domain = Domain(margins=tuple(x.gts - x.lts for x in equation.exists.atoms(sp.Rel)))
    error = sp.S.Zero
    if equation.accuracy:
        regime, order = Regime(equation.accuracy.growing), equation.accuracy.order
        scales = in_the_limit(domain, regime).margins
        error = Remainder.of([Str(equation.name), *source], regime, order, order + 1, scales)
    domain = domain.rewritten(lambda x: x.xreplace(point))
    return qualified(Parts(equation.value, error.xreplace(point), domain))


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
