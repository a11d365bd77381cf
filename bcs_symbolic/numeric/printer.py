"""One SymPy node as Python. A node that is not listed here is refused."""

import math

import sympy as sp
from sympy.codegen.cfunctions import log1p
from sympy.printing.printer import Printer as SympyPrinter

from bcs_symbolic.notation import Phi, phi

# Each function's name among the runtime's `Functions`, which a kernel receives as `xp`.
FUNCTIONS = {
    Phi: "ndtr",
    phi: "density",
    log1p: "log1p",
    sp.Abs: "abs",
    sp.Mod: "mod",
    sp.ceiling: "ceil",
    sp.loggamma: "lgamma",
} | {
    getattr(sp, name): name
    for name in (
        *("exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh"),
        *("tanh", "asinh", "acosh", "atanh", "erf", "erfc", "erfinv", "gamma"),
        *("sign", "floor"),
    )
}


class Call(sp.Expr):
    """The name of a function of `runtime.matrices`, then its arguments."""

    is_commutative = True


class Quotient(sp.Expr):
    """One atom divided by another, which stays a division."""

    is_commutative = True


class Printer(SympyPrinter):
    """Python with float constants, and functions taken from `xp`."""

    printmethod = "_kernel_code"

    def emptyPrinter(self, expr: sp.Basic) -> str:
        raise ValueError(f"{expr} cannot be compiled: there is no code for {type(expr).__name__}")

    def _call(self, name: str, *arguments: sp.Basic) -> str:
        return f"xp.{name}({', '.join(map(self._print, arguments))})"

    def _print_Symbol(self, expr: sp.Symbol) -> str:
        return expr.name

    def _print_Add(self, expr: sp.Add) -> str:
        # Leading with a positive term saves a negation.
        terms = sorted(expr.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())
        text = self._print(terms[0])
        for term in terms[1:]:
            negative = term.could_extract_minus_sign()
            text += f" {'-' if negative else '+'} {self._product([-term if negative else term])}"
        return text

    def _print_Mul(self, expr: sp.Mul) -> str:
        number, rest = expr.as_coeff_Mul()
        factors = sorted(sp.Mul.make_args(rest), key=sp.default_sort_key)
        if abs(number) != 1:
            factors.insert(0, abs(number))
        return ("-" if number.is_extended_negative else "") + self._product(factors)

    def _product(self, factors: list[sp.Expr]) -> str:
        return " * ".join(f"({self._print(f)})" if f.is_Add else self._print(f) for f in factors)

    def _print_Pow(self, expr: sp.Pow) -> str:
        base, exponent = expr.args
        if exponent == -1:
            return f"1.0 / {self._print(base) if base.is_Symbol else f'({self._print(base)})'}"
        if exponent == sp.S.Half:
            return self._call("sqrt", base)
        if exponent in (2, 3):
            return self._product([base] * int(exponent))
        return self._call("power", base, exponent)

    def _print_Rational(self, expr: sp.Rational) -> str:
        dyadic = expr.q & (expr.q - 1) == 0
        text = self._print_Float(expr)
        return text if dyadic else f"{expr.p} / {expr.q}"

    def _print_Float(self, expr: sp.Expr) -> str:
        value = float(expr)
        if math.isinf(value) or (value == 0 and not expr.is_zero):
            raise ValueError(f"the constant {sp.N(expr, 3)} is outside the range of floating point")
        return repr(value)

    _print_NumberSymbol = _print_Float

    def _print_NaN(self, expr: sp.Expr) -> str:
        return "xp.nan"

    def _print_Infinity(self, expr: sp.Expr) -> str:
        return "xp.inf"

    def _print_NegativeInfinity(self, expr: sp.Expr) -> str:
        return "-xp.inf"

    def _print_Function(self, expr: sp.Function) -> str:
        if type(expr) not in FUNCTIONS:
            return self.emptyPrinter(expr)
        return self._call(FUNCTIONS[type(expr)], *expr.args)

    def _print_MinMaxBase(self, expr: sp.Expr) -> str:
        name = "maximum" if isinstance(expr, sp.Max) else "minimum"
        text, *others = map(self._print, expr.args)
        for other in others:
            text = f"xp.{name}({text}, {other})"
        return text

    def _print_Piecewise(self, expr: sp.Piecewise) -> str:
        """Where no condition holds, the value is NaN."""
        text = self._print(sp.nan)
        for value, condition in reversed(expr.args):
            chosen = self._print(value)
            always = condition is sp.true
            text = chosen if always else f"xp.where({self._print(condition)}, {chosen}, {text})"
        return text

    def _print_Relational(self, expr: sp.Rel) -> str:
        return f"{self._print(expr.lhs)} {expr.rel_op} {self._print(expr.rhs)}"

    def _print_And(self, expr: sp.And) -> str:
        return " & ".join(f"({self._print(part)})" for part in expr.args)

    def _print_Or(self, expr: sp.Or) -> str:
        return " | ".join(f"({self._print(part)})" for part in expr.args)

    def _print_Not(self, expr: sp.Not) -> str:
        return f"({self._print(expr.args[0])}) ^ True"

    def _print_ITE(self, expr: sp.ITE) -> str:
        return self._print(expr.to_nnf())

    def _print_BooleanAtom(self, expr: sp.Basic) -> str:
        return str(bool(expr))

    def _print_Quotient(self, expr: Quotient) -> str:
        above, below = (self._print(x) if x.is_Symbol else f"({self._print(x)})" for x in expr.args)
        return f"{above} / {below}"

    def _print_Str(self, expr: sp.Basic) -> str:
        return repr(expr.name)

    def _print_Call(self, expr: Call) -> str:
        return f"_{expr.args[0]}({', '.join(map(self._print, expr.args[1:]))})"

    def _print_Einsum(self, expr: sp.Expr) -> str:
        return f'einsum("{expr.args[0]}", {", ".join(map(self._print, expr.args[1:]))})'
