"""Symbols, declared once per model.

The models stay apart because n is the total sample in one and the degrees of freedom in the other.
"""

import sympy as sp


class Symmetric(sp.MatrixSymbol):
    """A matrix symbol that is its own transpose."""

    def _eval_transpose(self) -> sp.MatrixExpr:
        return self


class Phi(sp.Function):
    """The standard normal distribution function.

    It is a function of its own because SymPy rewrites erfc in ways that lose the far tail.
    """

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        return sp.S.Half if x == 0 else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return phi(self.args[0])

    def _eval_evalf(self, prec: int) -> sp.Expr:
        return (sp.erfc(-self.args[0] / sp.sqrt(2), evaluate=False) / 2)._eval_evalf(prec)


class phi(sp.Function):
    """The standard normal density."""

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        return cls(-x) if x.could_extract_minus_sign() else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -self.args[0] * self

    def _eval_evalf(self, prec: int) -> sp.Expr:
        return (sp.exp(-(self.args[0] ** 2) / 2) / sp.sqrt(2 * sp.pi))._eval_evalf(prec)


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
    }
    | {f"dF{order}": "F" for order in range(1, 9)}
    | {f"J{order}": "J" for order in range(1, 5)}
    | {f"{letter}{order}": f"{letter}^{order}" for letter in "CD" for order in range(1, 5)}
)
RAISED_INDICES = {"sigma_inv"}
