"""From series with `Held` coefficients to expressions that a person can read."""

from collections.abc import Iterable

import sympy as sp

from bcs_symbolic.calculus.laws import Wishart
from bcs_symbolic.calculus.rational import Field, atoms_of, normal_form
from bcs_symbolic.notation import Phi, phi

from .asymptotics import series_terms
from .regime import Regime
from .taylor import LOG_T, Held, Series

_SHORT = 300  # operations in the values of a term that is worth multiplying out


class Tidier:
    """Knows that degrees of freedom exceed the dimension, so it can write and root n - m."""

    def __init__(self, expressions: Iterable[sp.Basic], regime: Regime) -> None:
        self._signs: dict[sp.Expr, sp.Expr] = {}
        for wishart in sorted(sp.Tuple(*expressions).atoms(Wishart), key=str):
            spare = series_terms(wishart.df - wishart.rows, regime.growing, -1)
            lead = next(iter(spare.values()), sp.S.Zero)
            if lead.is_Add and lead.is_positive is None:
                positive = sp.Dummy(positive=True)
                self._signs |= {lead: positive, -lead: -positive}

    def series(self, series: Series) -> sp.Expr:
        return sp.Add(*map(self, series.trimmed(0).terms.values()))

    def __call__(self, term: sp.Expr) -> sp.Expr:
        """A term with its values put in, and in lowest terms if that is short."""
        whole = Held.resolved(term).xreplace({LOG_T: sp.S.Zero})
        if sum(sp.count_ops(Held.resolved(x)) for x in term.atoms(Held)) > _SHORT:
            return whole
        back = {x: form for form, x in self._signs.items() if x.is_Symbol}

        def shortest(part: sp.Expr) -> sp.Expr:
            plain = part.xreplace(back)
            field = Field(atoms_of(plain))
            forms = field.write(field.read(plain)), normal_form(plain)
            return min((form.xreplace(self._signs) for form in forms), key=sp.count_ops)

        def is_opaque(node: sp.Basic) -> bool:
            return isinstance(node, Phi | phi) or (node.is_Pow and not node.exp.is_Integer)

        whole = whole.replace(is_opaque, lambda node: node.func(*map(shortest, node.args)))
        lowest = shortest(whole)
        return (lowest if sp.count_ops(lowest) <= 2 * sp.count_ops(whole) else whole).xreplace(back)
