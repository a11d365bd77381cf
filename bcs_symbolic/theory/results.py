"""What a named result is. `two_level.results` and `multiclass.results` list them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp


class Equation(NamedTuple):
    name: str
    latex_name: str
    value: sp.Basic
    exists: sp.Basic = sp.true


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
