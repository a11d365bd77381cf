"""Rational functions of SymPy atoms, with the arithmetic done by FLINT."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cache, lru_cache, reduce
from operator import add, mul

import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from .canonical import Builder, power
from .inputs import Qualified


class Ratio:
    __slots__ = ("denominator", "numerator")

    def __init__(self, numerator: fmpq_mpoly, denominator: fmpq_mpoly) -> None:
        self.numerator, self.denominator = numerator, denominator

    def __add__(self, other: "Ratio") -> "Ratio":
        if self.denominator == other.denominator:
            return Ratio(self.numerator + other.numerator, self.denominator)
        common = self.denominator.gcd(other.denominator)
        mine, theirs = self.denominator / common, other.denominator / common
        return Ratio(self.numerator * theirs + other.numerator * mine, mine * other.denominator)

    def __mul__(self, other: "Ratio | Fraction | int") -> "Ratio":
        if not isinstance(other, Ratio):
            return Ratio(self.numerator * fmpq(*other.as_integer_ratio()), self.denominator)
        return Ratio(self.numerator * other.numerator, self.denominator * other.denominator)

    def __pow__(self, exponent: int) -> "Ratio":
        if exponent >= 0:
            return Ratio(self.numerator**exponent, self.denominator**exponent)
        if self.numerator == 0:
            raise ZeroDivisionError("division by an expression that is identically zero")
        return Ratio(self.denominator**-exponent, self.numerator**-exponent)

    def reduced(self) -> "Ratio":
        common = self.numerator.gcd(self.denominator)
        common *= (self.denominator / common).leading_coefficient()
        return Ratio(self.numerator / common, self.denominator / common)


def _is_root(node: sp.Expr) -> bool:
    return node.is_Pow and node.exp.is_Rational and node.exp.q == 2


def _root(base: sp.Expr) -> sp.Expr:
    return sp.Pow(base, sp.S.Half, evaluate=False)


def coefficients(polynomial: fmpq_mpoly, variable: fmpq_mpoly) -> Iterator[fmpq_mpoly]:
    """The coefficients of the powers of one generator, lowest first."""
    while polynomial != 0:
        polynomial, coefficient = divmod(polynomial, variable)
        yield coefficient


def atoms_of(*expressions: sp.Expr) -> list[sp.Expr]:
    """The parts that +, * and integer powers do not build, in a fixed order.

    Powers of one square root count as one atom.
    """
    found, seen, stack = set(), set(), list(expressions)
    while stack:
        node = stack.pop()
        if node in seen or node.is_Rational:
            continue
        seen.add(node)
        if node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer):
            stack += node.args
        elif _is_root(node):
            found.add(_root(node.base))
            stack.append(node.base)
        else:
            found.add(node)
    return sorted(found, key=sp.default_sort_key)


class Field:
    """The rational functions of some generators, which may be any SymPy expressions."""

    def __init__(self, generators: Iterable[sp.Expr]) -> None:
        self.generators = list(generators)
        self.ring = fmpq_mpoly_ctx.get(("x", max(1, len(self.generators))))
        self.one = self.ring.constant(1)
        self._known = {g: Ratio(self.ring.gen(i), self.one) for i, g in enumerate(self.generators)}
        self._monomial = cache(self._new_monomial)
        self._powers: dict[tuple[str, int], sp.Expr] = {}
        self._denominators: dict[str, list[sp.Expr]] = {}
        self.builder = Builder()

    def constant(self, numerator: int, denominator: int = 1) -> Ratio:
        return Ratio(self.ring.constant(fmpq(numerator, denominator)), self.one)

    def define(self, expression: sp.Expr, value: Ratio) -> None:
        """From now on, read `expression` as `value`."""
        self._known[expression] = value

    def read(self, expression: sp.Expr) -> Ratio:
        if expression not in self._known:
            if expression.is_Rational:
                value = self.constant(expression.p, expression.q)
            elif _is_root(expression):
                value = self._known[_root(expression.base)] ** expression.exp.p
            elif expression.is_Pow:
                value = self.read(expression.base) ** int(expression.exp)
            else:
                value = reduce(add if expression.is_Add else mul, map(self.read, expression.args))
            self._known[expression] = value
        return self._known[expression]

    def reduce_roots(self, ratio: Ratio) -> Ratio:
        """The same function with no square root squared, and none as a factor of the denominator.

        A sum that holds a root stays there, since its conjugate may be zero.
        """
        # An outer root goes first, because its square may hold inner ones.
        for root in sorted(filter(_is_root, self.generators), key=sp.count_ops, reverse=True):
            variable, square = self.read(root), self.read(root.base)
            a, b = self._even_and_odd(ratio.numerator, variable, square)
            c, d = self._even_and_odd(ratio.denominator, variable, square)
            if c.numerator == 0:
                a, b, c, d = b * square, a, d * square, c
            ratio = ((a + b * variable) * (c + d * variable) ** -1).reduced()
        return ratio

    def _even_and_odd(self, polynomial: fmpq_mpoly, root: Ratio, square: Ratio) -> list[Ratio]:
        parts = [self.constant(0), self.constant(0)]
        for degree, coefficient in enumerate(coefficients(polynomial, root.numerator)):
            parts[degree % 2] += Ratio(coefficient, self.one) * square ** (degree // 2)
        return parts

    def polynomial(self, polynomial: fmpq_mpoly, bits: int = 0) -> sp.Expr:
        """The polynomial as an expanded sum, with floats for coefficients if `bits` is given."""
        if polynomial.is_constant():
            return number(polynomial.leading_coefficient(), bits)
        scaled, monomial = self.builder.scaled, self._monomial
        terms = zip(polynomial.coeffs(), polynomial.monoms(), strict=True)
        return self.builder.sum([scaled(number(c, bits), monomial(*map(int, e))) for c, e in terms])

    def _new_monomial(self, *exponents: int) -> sp.Expr:
        return self.builder.product(
            power(self.generators[i], e) for i, e in enumerate(exponents) if e
        )

    def _factored(self, polynomial: fmpq_mpoly, sign: int = 1) -> list[sp.Expr]:
        if polynomial.is_constant():
            return [number(polynomial.leading_coefficient() ** sign)]
        content, factors = polynomial.factor()
        powers = [self._power(factor, sign * int(count)) for factor, count in factors]
        return [number(content**sign), *powers]

    def _power(self, factor: fmpq_mpoly, exponent: int) -> sp.Expr:
        key = str(factor), exponent
        if key not in self._powers:
            self._powers[key] = power(self.polynomial(factor), exponent)
        return self._powers[key]

    def reciprocal(self, polynomial: fmpq_mpoly) -> list[sp.Expr]:
        """The factors of one over the polynomial."""
        key = str(polynomial)
        if key not in self._denominators:
            self._denominators[key] = self._factored(polynomial, -1)
        return self._denominators[key]

    def factors(self, ratio: Ratio) -> list[sp.Expr]:
        """The factors in lowest terms, kept apart since SymPy multiplies 2*(n - 1) out."""
        ratio = ratio.reduced()
        return self._factored(ratio.numerator) + self.reciprocal(ratio.denominator)

    def write(self, ratio: Ratio) -> sp.Expr:
        """The function in lowest terms, factored."""
        return self.builder.product(self.factors(ratio))


def number(value: fmpq, bits: int = 0) -> sp.Number:
    """The same rational in SymPy, or the nearest float of so many bits. Zero stays exact."""
    exact = sp.Rational.from_coprime_ints(int(value.p), int(value.q))
    return sp.Float(exact, precision=bits) if bits and exact else exact


@lru_cache(maxsize=4096)
def normal_form(expression: sp.Expr) -> sp.Expr:
    """A rational function of its atoms and their square roots, in lowest terms and factored."""
    expression = expression.value if isinstance(expression, Qualified) else expression
    field = Field(atoms_of(expression))
    return field.write(field.reduce_roots(field.read(expression)))


def expanded_terms(expression: sp.Expr) -> list[sp.Expr]:
    """The terms that `sp.expand` gives, found faster if only symbols are divided by."""
    field = Field(atoms_of(expression))
    ratio = field.read(expression).reduced()
    if len(ratio.denominator) > 1 or not all(x.is_Symbol for x in field.generators):
        return list(sp.Add.make_args(sp.expand(expression)))
    below, above = field.reciprocal(ratio.denominator), field.polynomial(ratio.numerator)
    return [field.builder.product([term, *below]) for term in sp.Add.make_args(above)]


def matrix_form(matrix: sp.MatrixExpr) -> sp.MatrixExpr:
    """A matrix expression multiplied out, with each product's coefficient in normal form."""
    matrix = matrix.value if isinstance(matrix, Qualified) else matrix
    factors: dict[sp.MatrixExpr, sp.Expr] = {}
    for term in sp.Add.make_args(matrix.doit().expand().doit()):
        factor, word = term.as_coeff_mmul()
        factors[word.doit()] = factors.get(word.doit(), 0) + factor
    return sp.MatAdd(*(normal_form(c) * word for word, c in factors.items())).doit()
