"""A lowered step as Python."""

import math

import sympy as sp
from sympy.printing.printer import Printer as SympyPrinter

from .operations import Call, Quotient, no_code


class Printer(SympyPrinter):
    """Python with float constants, and functions taken from `xp`."""

    printmethod = "_kernel_code"

    def emptyPrinter(self, expr: sp.Basic) -> str:
        raise no_code(expr)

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

    def _print_Quotient(self, expr: Quotient) -> str:
        above, below = (self._print(x) if x.is_Symbol else f"({self._print(x)})" for x in expr.args)
        return f"{above} / {below}"

    def _print_Str(self, expr: sp.Basic) -> str:
        return repr(expr.name)

    def _print_Call(self, expr: Call) -> str:
        return self._call(expr.name, *expr.args[1:])

    def _print_Einsum(self, expr: sp.Expr) -> str:
        return f'einsum("{expr.args[0]}", {", ".join(map(self._print, expr.args[1:]))})'
