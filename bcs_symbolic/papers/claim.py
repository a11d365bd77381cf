"""A statement from a paper, as a record that the checker can test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal, TypeAlias, get_args

import sympy as sp

# A formula, or a figure whose digits say how it was rounded.
Value: TypeAlias = sp.Basic | int | Decimal
Values: TypeAlias = Value | Mapping[str, Value]

Source = Literal["printed", "implied", "ours"]
Kind = Literal["error", "scan", "misprint", "remark"]  # gravest first
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True, kw_only=True)
class Claim:
    """The assertion that a quantity equals `printed`, or stands in `relation` to it.

    Attributes
    ----------
    printed
        A SymPy expression, a `Decimal`, or a mapping of labelled parts or table cells.
    growing, remainder
        For an asymptotic claim: the symbols that grow in proportion to n, and the a of its O(n^-a).
        An `IndexedBase` among them grows in every entry.
    example
        Values of the symbols at which to look for a counter-example. Any others are chosen,
        as are those at which the derived moment does not exist.
    cases
        Special cases, as substitutions, in which to try the claim again if it fails.
    builds_on
        The claims whose results this one takes as given.
    correction
        A small amendment to offer if the claim fails. It is shown only if it checks out.
    where, source
        Its place in the paper, and whether it is printed there, implied by the argument, or ours.
    implied_parts
        The labels of any parts that only follow from what is printed.
    kind, note
        What a failure would amount to, and why. That of a claim of our own is always a remark.
        In the note, dollar signs enclose formulas that read well with or without typesetting.
    reading
        Any repair, choice between readings, or narrowing on which the verdict rests.
    illegible
        Symbols whose meaning our copy does not give. A part that holds one is undecided.
    scan
        Why the printed form is uncertain in our copy, if it is.
    prominence
        1 for a main result or advice, 2 for a step, and 3 for a remark in passing.
    """

    id: str = "claim"
    statement: str = ""
    printed: Values
    relation: Literal["=", "<", "<=", ">", ">="] = "="
    growing: Sequence[sp.Symbol] = ()
    remainder: int | sp.Rational | None = None
    example: Mapping[sp.Basic, Any] = field(default_factory=dict)
    cases: Mapping[str, Mapping[sp.Basic, Any]] = field(default_factory=dict)
    builds_on: Sequence[str] = ()
    correction: Values | None = None
    where: str = ""
    source: Source = "printed"
    implied_parts: Sequence[str] = ()
    kind: Kind = "error"
    note: str = ""
    reading: str = ""
    illegible: Sequence[sp.Symbol] = ()
    scan: str = ""
    prominence: Literal[1, 2, 3] = 2

    def __post_init__(self) -> None:
        if bool(self.growing) != (self.remainder is not None):
            raise ValueError("an asymptotic claim needs both `growing` and `remainder`")
        if self.relation not in ("=", "<", "<=", ">", ">="):
            raise ValueError(f"relation must be =, <, <=, > or >=, got {self.relation!r}")
        for name, allowed in {"source": get_args(Source), "kind": KINDS}.items():
            if (value := getattr(self, name)) not in allowed:
                raise ValueError(f"{name} must be one of {', '.join(allowed)}, got {value!r}")
        if self.growing and self.relation != "=":
            raise ValueError("an asymptotic claim must be an equation")
        if not isinstance(self.remainder, int | sp.Rational | None):
            raise ValueError(
                f"remainder must be an integer or a SymPy Rational, got {self.remainder}"
            )

    @property
    def regime(self) -> str:
        if not self.growing:
            return "exact"
        growth = "grow together" if len(self.growing) > 1 else "grows"
        symbols = ", ".join("each " * isinstance(x, sp.IndexedBase) + str(x) for x in self.growing)
        return f"remainder O(n^{-sp.S(self.remainder)}) as {symbols} {growth}"
