"""Turn formulas into short straight-line arithmetic that runs on floats and on arrays alike."""

from collections import Counter
from collections.abc import Mapping, Sequence

import sympy as sp

from bcs_symbolic.calculus.rational import normal_form

from .operations import Call, as_calls

Assignment = tuple[sp.Symbol, sp.Expr]  # a name and its value
_MOST = 32  # a power by multiplication is off by up to half as many roundings as its exponent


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
    if not (
        expression.is_Add or expression.is_Mul or expression.is_Pow or isinstance(expression, Call)
    ):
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
    formulas = [horner(as_calls(formula)) for formula in [*needed.values(), *results]]
    shared, formulas = sp.cse(formulas, sp.numbered_symbols("shared", sp.Dummy))
    taken = {str(symbol) for symbol in wanted}
    program = _Program(dict(zip(needed, formulas, strict=False)), dict(shared), taken)
    # Unnamed steps come in order, so that a long chain of them needs no deep recursion.
    for symbol in reversed(needed):
        if symbol.is_Dummy:
            program.lower(symbol)
    returned = [program.lower(formula) for formula in formulas[len(needed) :]]
    return program.lines, returned


class _Program:
    """Emits each definition just before its first use, and whole powers as products."""

    def __init__(
        self, steps: dict[sp.Symbol, sp.Expr], shared: dict[sp.Symbol, sp.Expr], taken: set[str]
    ) -> None:
        self.lines: list[Assignment] = []
        self._taken = taken
        self._steps = steps
        self._definitions = steps | shared
        # A shared part that is a whole step takes the step's name.
        self._labels = {value: symbol for symbol, value in steps.items() if value in shared}
        self._lowered: dict[sp.Symbol, sp.Expr] = {}
        self._powers: dict[tuple[sp.Symbol, int], sp.Symbol] = {}
        self._named: dict[sp.Expr, sp.Symbol] = {}
        self._temporaries = (x for x in sp.numbered_symbols("x") if x.name not in taken)

    def lower(self, node: sp.Basic) -> sp.Basic:
        if node in self._definitions:
            if node not in self._lowered:
                value = self.lower(self._definitions[node])
                label = node if node in self._steps else self._labels.get(node)
                label = None if label is None or label.is_Dummy else label
                cheap = value.is_Symbol or (value.is_Mul and (-value).is_Symbol)
                self._lowered[node] = value if cheap else self._name(value, label)
            return self._lowered[node]
        if not node.args:
            return node
        args = [self.lower(arg) for arg in node.args]
        if node.is_Pow and node.exp.is_Rational and node.exp.q <= 2 and abs(node.exp) <= _MOST:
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
            if label is None or (label not in self._steps and label.name in self._taken):
                label = next(self._temporaries)
            self._named[value] = sp.Symbol(label.name)
            self.lines.append((self._named[value], value))
        return self._named[value]

    def _power(self, base: sp.Symbol, power: int) -> sp.Symbol:
        if power == 1:
            return base
        if (base, power) not in self._powers:
            known = max(
                [(power + 1) // 2, *(k for x, k in self._powers if x == base and k < power)]
            )
            factors = self._power(base, known), self._power(base, power - known)
            label = sp.Symbol(f"{base}_pow{power}")
            self._powers[base, power] = self._name(sp.Mul(*factors, evaluate=False), label)
        return self._powers[base, power]
