"""Every derived result by name, for general symbols or with some of them given."""

import difflib
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import sympy as sp
from sympy.core.symbol import Str

from bcs_symbolic.notation.multiclass import FREE
from bcs_symbolic.notation.two_level import contrast_signal, m, n, u

from .multiclass.coefficients import for_classes
from .multiclass.results import CHAPTER as MULTICLASS
from .results import Equation, Result, inlined, limited
from .two_level.results import CHAPTER as TWO_LEVEL

CHAPTERS = {"two_level": TWO_LEVEL, "multiclass": MULTICLASS}
RESULTS = {
    name: result for chapter in CHAPTERS.values() for name, result in chapter.results.items()
}

_MOST_CLASSES = 8


def find(name: str) -> Result:
    names = {known.lower(): known for known in RESULTS}
    if name.lower() not in names:
        near = [names[x] for x in difflib.get_close_matches(name.lower(), names, 3, 0.4)]
        hint = f"; did you mean {', '.join(near)}?" if near else "."
        raise ValueError(f"no result is named {name}{hint} `bcs-symbolic show` lists them")
    return RESULTS[names[name.lower()]]


def derived(name: str, **given: Any) -> dict[str, sp.Basic]:
    """A named result's formulas, such as `derived("moments", u=1)` or `derived("C1", k=3)`.

    `given` names the symbols to replace. The shorthands that `show` defines are written out. A
    series knows its order, and a moment where it exists.
    """
    equations, point = _specialised(name, given)
    source = [Str(name.lower()), *sorted(_whole(find(name).equations()).free_symbols, key=str)]
    return {x.name: limited(x, source, point) for x in inlined(equations, lambda value: True)}


def specialised(name: str, given: Mapping[str, Any]) -> list[Equation]:
    """`k` writes out the sums over classes, and `u = 1` also removes the contrast signal."""
    return _specialised(name, given)[0]


def _whole(equations: list[Equation]) -> sp.Tuple:
    return sp.Tuple(*(equation.value for equation in equations))


def _specialised(name: str, given: Mapping[str, Any]) -> tuple[list[Equation], dict]:
    """The equations, and the values that were put in."""
    equations = find(name).equations()
    whole = _whole(equations)
    symbols = {x.name: x for x in whole.free_symbols if isinstance(x, sp.Symbol)}
    for taken in [*whole.atoms(sp.IndexedBase), *(x.defines for x in equations if x.defines)]:
        symbols.pop(taken.name, None)
    has_classes = symbols.pop("l", None) is not None or whole.has(sp.Indexed)
    if unknown := given.keys() - symbols.keys() - ({"k"} if has_classes else set()):
        known = ", ".join(sorted(symbols) + ["k"] * has_classes)
        raise ValueError(f"{name} has no symbol {min(unknown)}; it has {known or 'none'}")
    values = {key: _value(key, value, symbols) for key, value in given.items()}
    kept = {key: x for key, x in symbols.items() if key not in given}
    for key, value in values.items():
        twins = {x: kept[x.name] for x in value.atoms(sp.Symbol) if x.name in kept}
        values[key] = value.xreplace(twins)
    k = values.pop("k", None)
    if k is not None and k not in range(2, _MOST_CLASSES + 1):
        raise ValueError(f"k must be a whole number from 2 to {_MOST_CLASSES}, got {k}")
    point = {symbols[key]: value for key, value in values.items()}
    if (n - 2 - m).xreplace(point).is_negative:
        raise ValueError("m must be at most n1 + n2 - 2, or the covariance estimate is singular")
    if point.get(u) == 1:
        point |= {contrast_signal(j): sp.S.Zero for j in range(1, 5)}

    for equation in equations:
        if equation.exists.xreplace(point) is sp.false:
            raise ValueError(f"{equation.name} does not exist there: it needs {equation.exists}")
    if k is not None:
        equations = [entry for equation in equations for entry in _entries(equation, int(k), point)]
    equations = [equation._replace(value=equation.value.xreplace(point)) for equation in equations]
    # A shorthand that has become a number, or a multiple of one symbol, only gets in the way.
    equations = inlined(equations, lambda x: x.is_number or (x.is_Symbol or (-x).is_Symbol))
    if any(equation.value.has(sp.zoo, sp.nan) for equation in equations):
        raise ValueError(f"{name} divides by zero at these values")
    return equations, point


def _entries(equation: Equation, k: int, point: Mapping[sp.Symbol, sp.Expr]) -> Iterator[Equation]:
    """One equation for each distinct entry of a symmetric array, with its sums written out."""
    label = equation.latex_name.rpartition("_")[0]
    free = FREE[: equation.name.count(",") + 1] if "[" in equation.name else ()
    if any(point.get(index, 1) not in range(1, k) for index in free):
        raise ValueError(f"an index must lie between 1 and k - 1 = {k - 1}")
    choices = product(*([point[index]] if index in point else range(1, k) for index in free))
    for entry in dict.fromkeys(tuple(sorted(choice)) for choice in choices):
        value = equation.value.xreplace(dict(zip(free, map(sp.Integer, entry), strict=True)))
        if entry:
            name = f"{equation.name.partition('[')[0]}{list(entry)}"
            yield Equation(name, f"{label}_{{{''.join(map(str, entry))}}}", for_classes(value, k))
        else:
            yield equation._replace(value=for_classes(value, k))


def _value(name: str, value: Any, symbols: Mapping[str, sp.Symbol]) -> sp.Expr:
    """A number, or the name of another symbol. Text is never evaluated as code."""
    if isinstance(value, sp.Basic):
        result = value
    elif str(value) in symbols:
        result = symbols[str(value)]
    else:
        try:
            result = sp.Rational(str(value))
        except (TypeError, ValueError, ZeroDivisionError):
            raise ValueError(f"{name} must be a number or another symbol, got {value}") from None
    for fact in ("integer", "positive", "nonnegative"):
        if (
            name in symbols
            and symbols[name].assumptions0.get(fact)
            and getattr(result, f"is_{fact}") is False
        ):
            raise ValueError(f"{name} must be {fact}, got {value}".replace("integer", "whole"))
    return result
