"""Turn formulas into short straight-line arithmetic that runs on floats and on arrays alike."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import sympy as sp
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from bcs_symbolic.calculus.rational import normal_form

Assignment = tuple[sp.Symbol, sp.Expr]


def gathered(expression: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    """Factor, and write each sum's coefficients as factored polynomials in one variable.

    Those polynomials recur between terms, which makes this far shorter than nesting alone.
    """

    def regrouped(factor: sp.Expr) -> sp.Expr:
        groups: dict[sp.Expr, sp.Expr] = {}
        for term in sp.Add.make_args(factor):
            rest, power = term.as_independent(variable, as_Add=False)
            number, monomial = rest.as_coeff_Mul()
            groups[monomial] = groups.get(monomial, 0) + number * power
        return sp.Add(*(monomial * normal_form(part) for monomial, part in groups.items()))

    return sp.Mul(*map(regrouped, sp.Mul.make_args(normal_form(expression))))


def horner(expression: sp.Expr) -> sp.Expr:
    """Nest every sum, taking out first the factor that most of its terms share."""
    if not expression.args or isinstance(expression, sp.Piecewise):
        return expression
    if not expression.is_Add:
        return expression.func(*map(horner, expression.args))
    return _nested([horner(term) for term in expression.args])


def _nested(terms: list[sp.Expr]) -> sp.Expr:
    powers = [
        {base: power for base, power in term.as_powers_dict().items() if _is_factor(base, power)}
        for term in terms
    ]
    counts = Counter(base for term in powers for base in term)
    base = max(sorted(counts, key=sp.default_sort_key), key=counts.__getitem__, default=None)
    if base is None or counts[base] < 2:
        return sp.Add(*terms)
    factor = base ** min(term[base] for term in powers if base in term)
    inside = [term / factor for term, own in zip(terms, powers, strict=True) if base in own]
    outside = [term for term, own in zip(terms, powers, strict=True) if base not in own]
    return factor * _nested(inside) + _nested(outside)


def _is_factor(base: sp.Expr, power: sp.Expr) -> bool:
    return not base.is_Number and sp.S(power).is_Integer and power > 0


def assignments(
    steps: Mapping[sp.Symbol, sp.Expr], results: Sequence[sp.Expr]
) -> tuple[list[Assignment], list[sp.Expr]]:
    """The steps that the results need, in order, with each shared part and power computed once."""
    wanted = set().union(*(result.free_symbols for result in results))
    needed: dict[sp.Symbol, sp.Expr] = {}
    for symbol, value in reversed(list(steps.items())):
        if symbol in wanted:
            needed[symbol] = value
            wanted |= value.free_symbols
    formulas = [horner(formula) for formula in [*needed.values(), *results]]
    shared, formulas = sp.cse(formulas, sp.numbered_symbols("shared"))
    program = _Program(dict(zip(needed, formulas, strict=False)), dict(shared))
    returned = [program.lower(formula) for formula in formulas[len(needed) :]]
    return program.lines, returned


class _Program:
    """Emits each definition just before its first use, and whole powers as products."""

    def __init__(self, steps: dict[sp.Symbol, sp.Expr], shared: dict[sp.Symbol, sp.Expr]) -> None:
        self.lines: list[Assignment] = []
        self._steps = steps
        self._definitions = steps | shared
        # A shared part that is a whole step takes the step's name.
        self._labels = {value: symbol for symbol, value in steps.items() if value in shared}
        self._lowered: dict[sp.Symbol, sp.Expr] = {}
        self._powers: dict[tuple[sp.Symbol, int], sp.Symbol] = {}
        self._named: dict[sp.Expr, sp.Symbol] = {}
        self._temporaries = sp.numbered_symbols("x")

    def lower(self, node: sp.Basic) -> sp.Basic:
        if node in self._definitions:
            if node not in self._lowered:
                value = self.lower(self._definitions[node])
                label = node if node in self._steps else self._labels.get(node)
                cheap = value.is_Symbol or (value.is_Mul and (-value).is_Symbol)
                self._lowered[node] = value if cheap else self._name(value, label)
            return self._lowered[node]
        if not node.args:
            return node
        args = [self.lower(arg) for arg in node.args]
        if node.is_Pow and node.exp.is_Rational:
            base = args[0] if node.exp.q == 1 else self._name(sp.sqrt(args[0]))
            if node.exp < 0:
                # One division serves every negative power of a base.
                label = sp.Symbol(f"{base}_inv") if base.is_Symbol else None
                base = self._name(1 / base, label)
            return self._power(self._name(base), abs(node.exp.p))
        return node.func(*args)

    def _name(self, value: sp.Expr, label: sp.Symbol | None = None) -> sp.Symbol:
        if value.is_Symbol:
            return value
        if value not in self._named:
            self._named[value] = sp.Symbol(label.name) if label else next(self._temporaries)
            self.lines.append((self._named[value], value))
        return self._named[value]

    def _power(self, base: sp.Symbol, power: int) -> sp.Symbol:
        if power == 1:
            return base
        if (base, power) not in self._powers:
            known = [k for k in range(1, power) if 2 * k <= power + 1 or (base, k) in self._powers]
            factors = self._power(base, known[-1]), self._power(base, power - known[-1])
            label = sp.Symbol(f"{base}_pow{power}")
            self._powers[base, power] = self._name(sp.Mul(*factors, evaluate=False), label)
        return self._powers[base, power]


class Printer(StrPrinter):
    """Python with float constants, and functions taken from `xp`."""

    def _print_Add(self, expr: sp.Add, order: Any = None) -> str:
        # Leading with a positive term saves a negation.
        terms = sorted(expr.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())
        text = self._print(terms[0])
        for term in terms[1:]:
            negative = term.could_extract_minus_sign()
            operand = self.parenthesize(-term if negative else term, PRECEDENCE["Add"])
            text += f" {'-' if negative else '+'} {operand}"
        return text

    def _print_Mul(self, expr: sp.Mul) -> str:
        number, rest = expr.as_coeff_Mul()
        factors = sorted(sp.Mul.make_args(rest), key=sp.default_sort_key)
        if abs(number) != 1:
            factors.insert(0, abs(number))
        return ("-" if number < 0 else "") + self._product(factors)

    def _product(self, factors: list[sp.Expr]) -> str:
        return " * ".join(f"({self._print(f)})" if f.is_Add else self._print(f) for f in factors)

    def _print_Pow(self, expr: sp.Pow, rational: bool = False) -> str:
        if expr.exp.is_negative:
            return f"1.0 / {self._product([1 / expr])}"
        if expr.exp == sp.S.Half:
            return f"xp.sqrt({self._print(expr.base)})"
        return self._product([expr.base] * int(expr.exp))

    def _print_Rational(self, expr: sp.Rational) -> str:
        dyadic = expr.q & (expr.q - 1) == 0
        return repr(expr.p / expr.q) if dyadic else f"{expr.p} / {expr.q}"

    _print_Integer = _print_Zero = _print_Rational

    def _print_Function(self, expr: sp.Function) -> str:
        name = type(expr).__name__
        name = {"Phi": "ndtr", "phi": "density"}.get(name, name)
        return f"xp.{name}({self.stringify(expr.args, ', ')})"

    def _print_Piecewise(self, expr: sp.Piecewise) -> str:
        (yes, condition), (no, _) = expr.args
        return f"xp.where({self._print(condition)}, {self._print(yes)}, {self._print(no)})"

    def _print_Einsum(self, expr: sp.Expr) -> str:
        return f'einsum("{expr.args[0]}", {self.stringify(expr.args[1:], ", ")})'
