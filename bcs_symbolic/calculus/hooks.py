"""Every change that this package makes to SymPy's own classes. The manual lists them too.

None alters the value of an expression that holds none of our objects.
"""

from functools import wraps
from typing import Any

import sympy as sp

from bcs_symbolic.notation import code

from .entries import whole_entry


def index_whole(random: type) -> None:
    """Keep whole the entries of expressions that hold a matrix of this class.

    Products and sums are SymPy's own classes, so `(A * W)[0, 1]` can be reached in no other way.
    """
    plain = sp.MatrixExpr.__getitem__

    def holds_random(matrix: sp.Basic) -> bool:
        # The entries of a matrix that is written out are never searched, since there may be many.
        if isinstance(matrix, sp.MatrixBase):
            return False
        return isinstance(matrix, random) or any(map(holds_random, matrix.args))

    @wraps(plain)
    def getitem(matrix: sp.MatrixExpr, key: Any) -> sp.Expr:
        return (
            whole_entry(matrix, key, random, plain) if holds_random(matrix) else plain(matrix, key)
        )

    sp.MatrixExpr.__getitem__ = getitem


def _trace_in_numpy(trace: sp.Trace, printer: Any) -> str:
    return code(printer, "numpy.trace", trace.arg)


def _trace_in_mpmath(trace: sp.Trace, printer: Any) -> str:
    return f"(lambda a: sum(a[i, i] for i in range(len(a))))({printer._print(trace.arg)})"


def _identity_in_numpy(identity: sp.Identity, printer: Any) -> str:
    return code(printer, "numpy.eye", identity.rows)


def teach_lambdify() -> None:
    """SymPy 1.14 raises an error for a trace, and for an identity matrix of symbolic size."""
    hooks = [
        (sp.Trace, "_numpycode", _trace_in_numpy),
        (sp.Trace, "_mpmathcode", _trace_in_mpmath),
        (sp.Identity, "_numpycode", _identity_in_numpy),
    ]
    for kind, name, method in hooks:
        setattr(kind, name, _as_last_resort(method))


def _as_last_resort(method: Any) -> Any:
    """Where the printer has a method of its own that works, that one is used."""

    def printed(node: sp.Basic, printer: Any) -> str:
        name = type(node).__name__
        own = getattr(printer, f"_print_{name}", None)
        if own is not None:
            try:
                return own(node)
            except NotImplementedError:
                pass
        return method(node, printer)

    return printed
