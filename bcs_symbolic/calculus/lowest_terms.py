"""Formulas in lowest terms, with roots and logarithms split wherever the domain gives the signs."""

from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from bcs_symbolic.notation import Phi, phi

from .domain import Domain
from .rational import Field, atoms_of, normal_form
from .standing import Held

Powers = dict[sp.Expr, sp.Rational]  # a product, as the exponent of each factor

# The minors of a larger symbolic covariance cost more than they save.
_LARGEST_MINOR = 3


class LowestTerms:
    """Call it on an expression. Two ways of writing one root or logarithm give the same result."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self.sign, self._reduced = cache(self._new_sign), cache(self._new_reduced)
        self._rewritten = cache(self._new_rewritten)

    def __call__(self, expression: sp.Expr) -> sp.Expr:
        return self._reduced(expression)

    def _new_reduced(self, expression: sp.Expr) -> sp.Expr:
        return normal_form(self._rewritten(expression))

    def _new_rewritten(self, node: sp.Expr) -> sp.Expr:
        if isinstance(node, Held):
            return self(node.value)
        if node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer):
            return node.func(*map(self._rewritten, node.args))
        if node.is_Pow:
            positive, rest = self._positive_part(self(node.base))
            exponent = self(node.exp)
            return sp.Mul(*(x ** (k * exponent) for x, k in positive.items())) * rest**exponent
        if isinstance(node, sp.Abs):
            positive, rest = (
                sp.Mul(*(x**k for x, k in part.items()))
                for part in self._signed(_powers(self(node.args[0])))
            )
            return positive * abs(rest)
        if isinstance(node, sp.log):
            positive, rest = self._positive_part(self(node.args[0]))
            return sp.Add(*(k * sp.log(x) for x, k in positive.items())) + sp.log(rest)
        if node.is_Function and all(isinstance(x, sp.Expr) and not x.is_Matrix for x in node.args):
            return node.func(*(self.oriented(self(x)) for x in node.args))
        return node

    def oriented(self, product: sp.Expr) -> sp.Expr:
        """The same product with each factor positive where that is known: n - p, not p - n."""
        positive, rest = self._signed(_powers(product))
        return sp.Mul(*(x**k for x, k in [*positive.items(), *rest.items()]))

    def _positive_part(self, product: sp.Expr) -> tuple[Powers, sp.Expr]:
        """The positive factors of a product that is itself positive, and what is left."""
        positive, rest = self._signed(_powers(product))
        for number in [x for x in positive if x.is_Rational]:
            exponent = positive.pop(number)
            for prime, count in sp.factorrat(number, limit=2**15).items():
                positive[sp.S(prime)] = positive.get(sp.S(prime), 0) + count * exponent
        sign = (-1) ** rest.pop(sp.S.NegativeOne, 0)
        if len(rest) == 1:
            # A lone factor to an odd power has the sign of the whole.
            ((factor, exponent),) = rest.items()
            if exponent.is_odd:
                return positive | {sign * factor: exponent}, sp.S.One
        return positive, sign * sp.Mul(*(x**k for x, k in rest.items()))

    def _signed(self, powers: Powers) -> tuple[Powers, Powers]:
        """The factors that can be made positive, and the others, among which -1 holds the sign."""
        positive: Powers = Counter()
        rest: Powers = {}
        negations = 0
        for factor, exponent in powers.items():
            sign = self.sign(factor) if exponent.is_Integer else 1
            if sign is None:
                rest[factor] = exponent
                continue
            positive[sign * factor] += exponent
            if sign < 0:
                negations += exponent
        for minor, (sign, factors) in self._minors().items():
            shares = [rest.get(x, sp.S.Zero) / k for x, k in factors.items()]
            if all(x >= 1 for x in shares) or all(x <= -1 for x in shares):
                count = sp.Integer(int(min(shares, key=abs)))
                positive[minor] += count
                rest = {x: k - count * factors.get(x, 0) for x, k in rest.items()}
                if sign < 0:
                    negations += count
        rest[sp.S.NegativeOne] = sp.S(negations) % 2
        positive.pop(sp.S.One, None)
        return dict(positive), {x: k for x, k in rest.items() if k}

    @cache  # noqa: B019  there is one instance for each domain
    def _minors(self) -> dict[sp.Expr, tuple[int, Powers]]:
        """Products such as 1 - rho^2 that are positive as a whole, with their sign and factors."""
        found = {}
        for minor in _leading_minors(self._domain.covariances):
            sign, factors = 1, {}
            for factor, exponent in _powers(normal_form(minor)).items():
                if (known := self.sign(factor) if exponent.is_Integer else 1) is None:
                    factors[factor] = exponent
                elif known < 0 and exponent.is_odd:
                    sign = -sign
            if factors and all(k > 0 for k in factors.values()):
                found[sp.expand(sign * sp.Mul(*(x**k for x, k in factors.items())))] = sign, factors
        return found

    def _new_sign(self, polynomial: sp.Expr) -> int | None:
        """1 or -1 if every term has that sign throughout the domain."""
        if polynomial.is_number:
            return 1 if polynomial.is_positive else -1 if polynomial.is_negative else None
        names = {
            x: sp.Dummy(positive=True) if self._is_positive(x) else sp.Dummy(real=True)
            for x in atoms_of(polynomial)
            if not x.is_Symbol or isinstance(x, MatrixElement)
        }
        named = polynomial.xreplace(names)
        return self._common_sign(named) or self._common_sign(self._domain.shifted(named))

    def _common_sign(self, polynomial: sp.Expr) -> int | None:
        field = Field(atoms_of(polynomial))
        ratio = field.read(polynomial)
        if not ratio.denominator.is_constant():
            return None
        unsigned = [i for i, x in enumerate(field.generators) if not self._is_positive(x)]
        signs = set()
        for exponents, coefficient in (ratio.numerator / ratio.denominator).terms():
            if any(exponents[i] % 2 for i in unsigned):
                return None
            signs.add(1 if coefficient > 0 else -1)
        return signs.pop() if len(signs) == 1 else None

    def _is_positive(self, atom: sp.Expr) -> bool:
        """Or at least not negative."""
        if isinstance(atom, sp.Trace):
            factors = _factors(atom.arg)
            both = len(factors) == 2 and all(self._is_definite([x]) for x in factors)
            return both or self._is_definite(factors)
        if isinstance(atom, MatrixElement):
            return atom.i == atom.j and self._is_definite(_factors(atom.parent))
        is_root = atom.is_Pow and not atom.exp.is_Integer
        known = is_root or isinstance(atom, Phi | phi | sp.exp) or atom in self._domain.sizes
        return known or bool(atom.is_nonnegative)

    def _is_definite(self, factors: list[sp.MatrixExpr]) -> bool:
        """Whether a product is A' M A, where M is a power of a covariance or the identity."""
        if len(factors) > 1:
            first, last = (self._domain.symmetrised(x) for x in (factors[0], factors[-1]))
            return last == first.T and self._is_definite(factors[1:-1])
        bases = (x.base if isinstance(x, sp.MatPow) else x for x in factors)
        return all(x in self._domain.symmetric or isinstance(x, sp.Identity) for x in bases)


@lru_cache(maxsize=64)
def lowest_terms(domain: Domain) -> LowestTerms:
    return LowestTerms(domain)


def _powers(product: sp.Expr) -> Powers:
    powers: Powers = Counter()
    for factor in sp.Mul.make_args(product):
        is_power = factor.is_Pow and factor.exp.is_Rational
        base, exponent = factor.args if is_power else (factor, sp.S.One)
        powers[base] += exponent
    return powers


def _factors(matrix: sp.MatrixExpr) -> list[sp.MatrixExpr]:
    is_product = isinstance(matrix, sp.MatMul) and all(x.is_Matrix for x in matrix.args)
    return list(matrix.args) if is_product else [matrix]


def _leading_minors(covariances: Iterable[sp.MatrixExpr]) -> Iterable[sp.Expr]:
    for law in covariances:
        if isinstance(law, sp.MatrixBase) and law.free_symbols:
            for size in range(1, min(law.rows, _LARGEST_MINOR) + 1):
                yield law[:size, :size].det(method="berkowitz")
