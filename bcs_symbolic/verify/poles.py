"""The regions into which a formula's poles cut the values of its symbols.

A moment is valid beyond all its poles. Where only the formula is known, this says which points
are beyond them, on one side or the other, and which side is the likely one.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import sympy as sp

from bcs_symbolic.calculus.balls import Point, exact_at, sign
from bcs_symbolic.calculus.rational import Field, atoms_of


@dataclass(frozen=True)
class Poles:
    """Parallel poles, at which `form` is one of `roots`.

    The likely side is above them all, unless the formula gives no `hint` of it.
    """

    form: sp.Expr
    roots: tuple[sp.Expr, ...]
    hint: bool

    def facing(self, side: int) -> "Poles":
        return Poles(side * self.form, tuple(side * root for root in self.roots), self.hint)

    def side(self, point: Point) -> int:
        """1 above all the poles, -1 below them all, and 0 on or between them."""
        value = exact_at(self.form, point)
        signs = {None if value is None else sign(value - root) for root in self.roots}
        return (signs.pop() or 0) if len(signs) == 1 else 0


def poles_of(formula: sp.Basic) -> list[Poles]:
    """The poles of n - p - 1 and of p - n + 3 are one family, whatever their signs."""
    sizes = sp.Tuple(*(x.shape for x in formula.atoms(sp.MatrixSymbol))).free_symbols
    families: dict[sp.Expr, set[sp.Expr]] = defaultdict(set)
    for base in {x.base for x in formula.atoms(sp.Pow) if x.exp.is_negative}:
        for factor in _factors(base):
            constant, rest = factor.as_coeff_Add()
            scale, form = rest.primitive()
            if form.could_extract_minus_sign():
                scale, form = -scale, -form
            families[form].add(-constant / scale)
    found = []
    for form, roots in sorted(families.items(), key=str):
        # Dimensions are on the small side. Failing that, the origin is on the wrong one.
        slopes = [form.coeff(size) for size in sizes if form.coeff(size).is_Rational]
        lean = -sum(slopes) or sum(roots)
        found.append(Poles(form, tuple(roots), lean != 0).facing(-1 if lean < 0 else 1))
    return found


@lru_cache(maxsize=1024)
def _factors(denominator: sp.Expr) -> list[sp.Expr]:
    """The polynomial factors that are sums, and may change sign."""
    field = Field(atoms_of(denominator))
    _, factors = field.read(denominator).reduced().numerator.factor()
    return [
        x
        for x in (field.polynomial(factor) for factor, _ in factors)
        if x.is_Add
        and all(isinstance(atom, sp.Symbol | sp.Indexed) for atom in atoms_of(x))
        and not (x.is_positive or x.is_negative)
    ]
