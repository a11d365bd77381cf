"""The printed formulas and our derivations, specialised to the earlier results."""

import sympy as sp

from bcs_symbolic.calculus.series.asymptotics import partial_sum
from bcs_symbolic.notation.two_level import U0, V0, d2, m, n, n1, n2, q, r, signal, u
from bcs_symbolic.papers.reductions.earlier_results import DERIVED, PRINTED, TABLE_4, label
from bcs_symbolic.papers.roy_pavlenko import formulas
from bcs_symbolic.papers.schervish.section_3 import THEOREM_1
from bcs_symbolic.theory.multiclass.two_class import closed_forms
from bcs_symbolic.theory.two_level.moments import exact_moments
from bcs_symbolic.verify.catalogue import Reference, tests
from bcs_symbolic.verify.schervish.means import at_equal_priors

from .each_other import k_class_error, pooled, two_level_error


def _at_one_site() -> dict[str, dict[sp.Symbol, sp.Expr]]:
    """U0 and V0 as printed, and the exact means of U and V. One site leaves only the mean block."""
    means = {U0: exact_moments()["mean_u"].block, V0: exact_moments()["mean_v"].block}
    return {
        PRINTED: {x: formulas.TERMS[x].xreplace({u: 1}) for x in means},
        DERIVED: {x: mean.xreplace({r: 1, signal(1): d2}) for x, mean in means.items()},
    }


@tests("reduction/kubokawa")
def _kubokawa() -> Reference:
    parts = {
        f"{x}, {source}": y for source, terms in _at_one_site().items() for x, y in terms.items()
    }
    return Reference(parts, reading=formulas.in_design, shown_as="moments")


@tests("reduction/kubokawa-table-4")
def _kubokawa_table() -> Reference:
    """The first order is the leading term with the degrees of freedom n - 2 = m + q kept whole."""
    cells = {}
    for source, terms in _at_one_site().items():
        leading = {
            x: partial_sum(term.xreplace({n - 2: m + q}), growing=[n1, n2, m, q], order=0)
            for x, term in terms.items()
        }
        error = formulas.in_design(formulas.LIMIT, leading)
        for design in TABLE_4:
            values = dict(zip((d2, m, n1, n2), map(sp.Integer, design), strict=True))
            cells[label(design, source)] = error.xreplace(values)
    return Reference(cells)


@tests("reduction/mclachlan")
def _mclachlan() -> Reference:
    differences = {
        PRINTED: THEOREM_1["E(ACCR)"] - THEOREM_1["E(PCCR)"],
        DERIVED: closed_forms()["apparent_less_plugin"],
    }
    return Reference(
        {k: at_equal_priors(x) for k, x in differences.items()}, shown_as="two-classes"
    )


@tests("reduction/okamoto")
def _okamoto() -> Reference:
    return Reference(
        {"from the k-class terms": k_class_error(), "from the two-level series": two_level_error()},
        reading=pooled,
        shown_as="two-classes",
    )
