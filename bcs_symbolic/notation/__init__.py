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
