"""Each scalar function of SymPy's, as calls of the runtime's table of operations."""

from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p
from sympy.core.symbol import Str
from sympy.logic.boolalg import BooleanAtom, BooleanFunction

from bcs_symbolic.notation import Phi, phi

Lower = Callable[[sp.Basic], sp.Basic]


class Call(sp.Expr):
    """The name of a scalar operation, then its arguments."""

    is_commutative = True

    @classmethod
    def of(cls, name: str, *arguments: Any) -> Any:
        return cls(Str(name), *(Str(x) if isinstance(x, str) else sp.S(x) for x in arguments))

    @property
    def name(self) -> str:
        return self.args[0].name


class Quotient(sp.Expr):
    """One atom divided by another, which stays a division."""

    is_commutative = True


class IfPositive(sp.Function):
    """1 for a positive number, and otherwise NaN."""


# The functions that the table has under some name, with the same arguments.
NAMES = {
    Phi: "ndtr",
    phi: "density",
    log1p: "log1p",
    expm1: "expm1",
    IfPositive: "if_positive",
    sp.Abs: "abs",
    sp.Mod: "mod",
    sp.ceiling: "ceil",
    sp.Heaviside: "heaviside",
    sp.loggamma: "lgamma",
    sp.RisingFactorial: "poch",
    sp.Ei: "expi",
    sp.besselj: "jv",
    sp.bessely: "yv",
    sp.besseli: "iv",
    sp.besselk: "kv",
    sp.StrictLessThan: "less",
    sp.LessThan: "at_most",
    sp.Equality: "equal",
    sp.Not: "negated",
} | {
    getattr(sp, name): name
    for name in (
        *("exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh"),
        *("tanh", "asinh", "acosh", "atanh", "erf", "erfc", "erfi", "erfinv", "erfcinv"),
        *("gamma", "beta", "binomial", "polygamma", "sign", "floor"),
    )
}
# Those of any number of arguments, which the table takes two at a time.
_FOLDED = {sp.Max: "maximum", sp.Min: "minimum", sp.And: "both", sp.Or: "either"}
# Those that are written in the others.
REWRITTEN: dict[type, Callable[..., sp.Expr]] = {
    sp.StrictGreaterThan: lambda a, b: Call.of("less", b, a),
    sp.GreaterThan: lambda a, b: Call.of("at_most", b, a),
    sp.Unequality: lambda a, b: Call.of("negated", Call.of("equal", a, b)),
    sp.KroneckerDelta: lambda a, b, *_: Call.of("where", Call.of("equal", a, b), 1, 0),
    sp.factorial: lambda x: Call.of("gamma", x + 1),
    sp.FallingFactorial: lambda x, k: Call.of("poch", x - k + 1, k),
    sp.lowergamma: lambda a, x: Call.of("gamma", a) * Call.of("gammainc", a, x),
    sp.uppergamma: lambda a, x: Call.of("gamma", a) * Call.of("gammaincc", a, x),
    sp.zeta: lambda *arguments: Call.of("zeta", *arguments),
    sp.frac: lambda x: Call.of("mod", x, 1),
    sp.cot: lambda x: 1 / Call.of("tan", x),
    sp.sec: lambda x: 1 / Call.of("cos", x),
    sp.csc: lambda x: 1 / Call.of("sin", x),
    sp.coth: lambda x: 1 / Call.of("tanh", x),
    sp.sech: lambda x: 1 / Call.of("cosh", x),
    sp.csch: lambda x: 1 / Call.of("sinh", x),
    sp.acot: lambda x: Call.of("where", Call.of("equal", x, 0), sp.pi / 2, Call.of("atan", 1 / x)),
    sp.asec: lambda x: Call.of("acos", 1 / x),
    sp.acsc: lambda x: Call.of("asin", 1 / x),
    sp.acoth: lambda x: Call.of("atanh", 1 / x),
    sp.re: lambda x: x,
    sp.im: lambda x: 0 * x,
    sp.conjugate: lambda x: x,
}


def no_code(node: sp.Basic) -> ValueError:
    return ValueError(f"{node} cannot be computed: there is no code for {type(node).__name__}")


def operation(node: sp.Basic, lower: Lower) -> sp.Basic:
    """A function, relation or condition as calls. `lower` is applied to its arguments."""
    kind = type(node)
    if isinstance(node, BooleanAtom):
        return Call.of("equal", int(bool(node)), 1)
    if isinstance(node, sp.Piecewise):
        return piecewise(node, lower, lambda *parts: Call.of("where", *parts), sp.nan)
    if kind is sp.beta and len(node.args) == 1:
        return Call.of("beta", *map(lower, node.args * 2))
    if kind in NAMES:
        return Call.of(NAMES[kind], *map(lower, node.args))
    if kind in _FOLDED:
        return reduce(lambda a, b: Call.of(_FOLDED[kind], a, b), map(lower, node.args))
    if kind in REWRITTEN:
        return REWRITTEN[kind](*map(lower, node.args))
    if isinstance(node, BooleanFunction):
        return lower(node.to_nnf(simplify=False))
    raise no_code(node)


def piecewise(node: sp.Piecewise, lower: Lower, choose: Callable, otherwise: Any) -> sp.Basic:
    """Its pieces as nested choices. `otherwise` is the value where no condition holds."""
    result = otherwise
    for value, condition in reversed(node.args):
        always = condition is sp.true
        result = lower(value) if always else choose(lower(condition), lower(value), result)
    return result


def as_calls(formula: sp.Basic) -> sp.Basic:
    """A formula of scalars with its arithmetic as it stands, and everything else as calls."""

    @cache
    def lower(node: sp.Basic) -> sp.Basic:
        if isinstance(node, Call | Quotient) or (
            node.is_Atom and not isinstance(node, BooleanAtom)
        ):
            return node
        if not (node.is_Add or node.is_Mul or node.is_Pow):
            return operation(node, lower)
        arguments = tuple(map(lower, node.args))
        return node if arguments == node.args else node.func(*arguments)

    return lower(formula)
