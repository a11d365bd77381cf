"""What a moment was taken of, kept with the result for whoever must know where it is valid.

A result has to stay an ordinary SymPy expression, equal to the one a user would type. So its top
node is a private copy, whose tuple of arguments also holds the origin. Nothing is stored globally,
and an expression built from the result, or typed to look like it, has no origin.
"""

from collections.abc import Iterable

import sympy as sp

from .laws import RandomMatrix


class _Arguments(tuple):
    origin: tuple[sp.Basic, ...]


def with_origin(moment: sp.Expr, expressions: Iterable[sp.Basic]) -> sp.Expr:
    """The same moment, remembering the random expressions whose mean or joint cumulant it is."""
    arguments = _Arguments(moment.args)
    arguments.origin = tuple(expressions)
    if not (arguments or moment.is_Symbol) or not any(
        x.has(RandomMatrix) for x in arguments.origin
    ):
        return moment
    # SymPy's constructors are cached, and would hand back a node that others share.
    copy = object.__new__(type(moment))
    slots = [name for cls in type(moment).__mro__ for name in vars(cls).get("__slots__", ())]
    for name in [*slots, *getattr(moment, "__dict__", ())]:
        if hasattr(moment, name):
            setattr(copy, name, getattr(moment, name))
    copy._args = arguments
    return copy


def origin(value: object) -> tuple[sp.Basic, ...]:
    """The expressions that `value` is a moment of; none unless it is a result as returned."""
    return getattr(getattr(value, "_args", None), "origin", ())
