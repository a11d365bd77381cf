"""Symbols, declared once per model.

The models stay apart because n is the total sample in one and the degrees of freedom in the other.
"""

import math
from typing import Any

import mpmath
import sympy as sp


def code(printer: Any, function: str, *arguments: sp.Basic) -> str:
    """A call for `lambdify`, which imports the function from its module."""
    return f"{printer._module_format(function)}({', '.join(map(printer._print, arguments))})"


class Symmetric(sp.MatrixSymbol):
    """A matrix symbol that is its own transpose."""

    def _eval_transpose(self) -> sp.MatrixExpr:
        return self


class _OfNormal(sp.Function):
    """A function of the standard normal law, which is positive on the real line."""

    nargs = 1
    _mpmath: str

    def _eval_is_real(self) -> bool | None:
        return self.args[0].is_extended_real or None

    def _eval_is_positive(self) -> bool | None:
        return self.args[0].is_real or None

    def _eval_evalf(self, prec: int) -> sp.Expr | None:
        """In the tail, an error in x grows by the factor x^2, so x gets that many more digits."""
        x = self.args[0]
        if not x.is_number and not (x := x._evalf(prec + 20)).is_number:
            return None
        try:
            extra = 20 + 2 * max(0, mpmath.mag(x._to_mpmath(20)))
            with mpmath.workprec(prec + extra):
                value = getattr(mpmath, self._mpmath)(x._to_mpmath(prec + extra))
        except (TypeError, ValueError):
            return None
        return sp.Expr._from_mpmath(value, prec)

    def _mpmathcode(self, printer: Any) -> str:
        return code(printer, f"mpmath.{self._mpmath}", *self.args)


class Phi(_OfNormal):
    """The standard normal distribution function.

    It is a function of its own because SymPy rewrites erfc in ways that lose the far tail.
    """

    _mpmath = "ncdf"

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        return {sp.S.Zero: sp.S.Half, sp.oo: sp.S.One, -sp.oo: sp.S.Zero}.get(x)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return phi(self.args[0])

    def _numpycode(self, printer: Any) -> str:
        return code(printer, "scipy.special.ndtr", *self.args)

    def _pythoncode(self, printer: Any) -> str:
        erfc = printer._module_format("math.erfc")
        return f"(0.5*{erfc}(-{0.5**0.5}*({printer._print(self.args[0])})))"


class phi(_OfNormal):
    """The standard normal density."""

    _mpmath = "npdf"

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        if x in (sp.oo, -sp.oo):
            return sp.S.Zero
        return cls(-x) if x.could_extract_minus_sign() else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -self.args[0] * self

    def _pythoncode(self, printer: Any) -> str:
        square = sp.Pow(self.args[0], 2, evaluate=False)
        exponent = sp.Mul(-sp.S.Half, square, evaluate=False)
        return f"({printer._print(sp.exp(exponent, evaluate=False))}/{math.sqrt(math.tau)})"

    _numpycode = _pythoncode


# How symbols are typeset, by name, where that differs from SymPy's own guess.
LATEX_NAMES = (
    {
        "d2": "D^2",
        "d2_mean": "D_1^2",
        "d2_contrast": "D_{-1}^2",
        "log_odds": r"\lambda",
        "size": "n",
        "sigma_inv": r"\sigma",
        "s2": "s^2",
        "sd": r"\omega",
        "S_mean": "S_2",
        "S_contrast": "S_1",
        "gram": r"\Gamma",
        "g_c": "g_{-1}",
        "q_c": "q_{-1}",
        "q0_c": "q_{0,-1}",
    }
    | {f"c{j}": rf"\tau_{j}" for j in range(2, 9)}
    | {f"dF{order}": "F" for order in range(1, 9)}
    | {f"J{order}": "J" for order in range(1, 5)}
    | {f"{letter}{order}": f"{letter}^{order}" for letter in "CD" for order in range(1, 5)}
)
RAISED_INDICES = {"sigma_inv"}
