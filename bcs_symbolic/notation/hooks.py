"""What SymPy lacks for our results: code and numbers for traces, and `subs` by name."""

from collections.abc import Iterable
from typing import Any

import sympy as sp
from sympy.core.cache import clear_cache
from sympy.matrices.expressions.matexpr import MatrixElement

_NAMED = sp.Symbol, sp.MatrixSymbol, sp.Indexed
_by_name: set[sp.Basic] = set()
_ours: set[sp.Basic] = set()


def code(printer: Any, function: str, *arguments: sp.Basic) -> str:
    """A call for `lambdify`, which imports the function if its name has a module."""
    name = printer._module_format(function) if "." in function else function
    return f"{name}({', '.join(map(printer._print, arguments))})"


def _diagonal_sum(self: sp.Trace, printer: Any) -> str:
    return f"(lambda a: sum(a[i, i] for i in range(len(a))))({printer._print(self.arg)})"


def _matrix_evalf(self: sp.Expr, prec: int) -> sp.Expr | None:
    """A trace, determinant or entry of matrices that are all written out."""
    if self.free_symbols:
        return None
    value = self.func(self.args[0].doit().as_explicit(), *self.args[1:]).doit()
    return None if isinstance(value, type(self)) else value._eval_evalf(prec)


def teach_matrices() -> None:
    """SymPy 1.14 leaves these scalars alone in `N`, and lacks this code in `lambdify`."""
    for kind in sp.Trace, sp.Determinant, MatrixElement:
        kind._eval_evalf = _matrix_evalf
    sp.Trace._numpycode = lambda self, printer: code(printer, "numpy.trace", self.arg)
    sp.Trace._mpmathcode = _diagonal_sum
    sp.Identity._numpycode = lambda self, printer: code(printer, "numpy.eye", self.rows)


def _same_name(self: sp.Basic, old: sp.Basic, new: sp.Basic) -> sp.Basic | None:
    if self in _by_name and old not in _ours and not old.is_Dummy:
        kind = next(kind for kind in _NAMED if isinstance(self, kind))
        if isinstance(old, kind) and old.name == self.name:
            return new
    return None


def answer_by_name(symbols: Iterable[sp.Basic], declared: Iterable[sp.Basic]) -> None:
    """Let `subs` replace these symbols when it is given another of the same name.

    That other may not be one of these or of `declared`: our own symbols are always told apart.
    """
    new = {x for x in symbols if isinstance(x, _NAMED) and not x.is_Dummy} - _by_name
    if not _by_name and new:
        for kind in _NAMED:
            kind._eval_subs = _or_by_name(kind._eval_subs)
    if new:
        _by_name.update(new)
        _ours.update(new, declared)
        clear_cache()  # it remembers the substitutions that did nothing


def _or_by_name(method: Any) -> Any:
    def _eval_subs(self: sp.Basic, old: sp.Basic, new: sp.Basic) -> sp.Basic | None:
        found = _same_name(self, old, new)
        return method(self, old, new) if found is None else found

    return _eval_subs
