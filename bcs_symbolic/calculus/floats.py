"""How a series reads floats, so that rounding is never mistaken for a term.

A float that is a short decimal or a simple fraction, such as 0.3 or 1/0.3, is read as that number.
Any other, such as atanh(0.3), is held as a symbol with an error bound. The test for zero then
allows for that bound.
"""

from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

import sympy as sp

from .law_checks import ROUNDINGS, epsilon
from .standing import Standing

# A float with so few digits, or so small a denominator, is unlikely to have them by chance.
_SHARE_OF_DIGITS = 0.6
_LARGEST_DENOMINATOR = 10_000
# Any other float may have been computed with some cancellation, so its last digits are doubted.
_TRUSTED_SHARE = 2 / 3


class Rounded(Standing):
    """A float, which stands for some number within `error` of its `value`."""

    error: sp.Float


def error_bound(number: sp.Float) -> sp.Float:
    return abs(number) * epsilon(number) ** _TRUSTED_SHARE


@lru_cache(maxsize=4096, typed=True)
def read_float(number: sp.Float, error: sp.Float | None = None) -> sp.Expr:
    """`error` is given for a sum of floats, since it is set by the terms and not by the total."""
    error = error_bound(number) if error is None else error
    if abs(number) <= error:
        return sp.S.Zero
    if (simple := _simple_fraction(number)) is not None:
        return simple
    symbol = Rounded(positive=True) if number > 0 else Rounded(negative=True)
    symbol.value, symbol.error = number, error
    return symbol


def _simple_fraction(number: sp.Float) -> sp.Rational | None:
    exact, unit = Fraction(*sp.Rational(number).as_numer_denom()), epsilon(number)
    digits = int(-Decimal(unit).adjusted() * _SHARE_OF_DIGITS)
    candidates = [Fraction(str(sp.Float(number, digits)))]
    if _LARGEST_DENOMINATOR * abs(exact) < 10**digits:
        candidates.append(exact.limit_denominator(_LARGEST_DENOMINATOR))
    near = (x for x in candidates if abs(x - exact) <= ROUNDINGS * Fraction(unit) * abs(exact))
    return next(map(sp.Rational, near), None)


def read_floats(expression: sp.Basic) -> sp.Basic:
    """The expression with every float read, inside its laws too."""
    floats = expression.atoms(sp.Float)
    if not floats:
        return expression
    # An exponent sets the order of a term, so it has to be a number.
    powers = {x.exp for x in expression.atoms(sp.Pow) if x.exp.is_Float}
    values = {x: read_float(x) for x in floats}
    values |= {x: sp.Rational(str(x)) for x in powers if not values[x].is_Rational}
    matrices = expression.atoms(sp.ImmutableMatrix, sp.ImmutableSparseMatrix)
    return expression.xreplace(values | {x: _read_matrix(x, values) for x in matrices})


def _read_matrix(matrix: sp.MatrixBase, values: dict[sp.Float, sp.Expr]) -> sp.MatrixExpr:
    """A matrix of long floats stays whole. Its traces are read once they have been worked out."""
    read = matrix.xreplace(values)
    if not read.has(Rounded):
        return read
    scalars = {entry.as_coeff_Mul()[1] for entry in matrix.values()}
    if len(scalars) > 1:
        return read
    (scalar,) = scalars
    numbers = matrix.applyfunc(lambda entry: entry.as_coeff_Mul()[0])
    return numbers if scalar == 1 else sp.MatMul(scalar.xreplace(values), numbers)
