"""Claims that would be true of any Q, were its one derivation used on both sides.

For two classes with equal priors the rates have means by other routes, and these stand on one side.
"""

from functools import cache

import sympy as sp

from bcs_symbolic.calculus import Normal, Wishart
from bcs_symbolic.calculus.exact.moments import expectation
from bcs_symbolic.calculus.series.asymptotics import partial_sum
from bcs_symbolic.notation import Phi
from bcs_symbolic.notation.multiclass import Delta, log_odds, n, n_1, n_k, p, rho
from bcs_symbolic.notation.two_level import E
from bcs_symbolic.papers.schervish.formulas import MCLACHLAN
from bcs_symbolic.papers.schervish.section_6 import Q1_hat, Q2_hat, Q3_hat
from bcs_symbolic.papers.schervish.setting import ACCR, PCCR
from bcs_symbolic.theory.multiclass.rates import RATES, first_order
from bcs_symbolic.theory.multiclass.two_class import at_two_classes
from bcs_symbolic.verify.catalogue import Reference, tests
from bcs_symbolic.verify.reductions.each_other import pooled, two_level_error


@cache
def _plugin_moments() -> tuple[sp.Expr, sp.Expr]:
    """The mean of PCCR = Phi(D / 2), and its mean square about rho, from the moments of D^2."""
    delta, x = sp.MatrixSymbol("delta", p, 1), sp.Symbol("x", positive=True)
    d = Normal("d", mean=delta, cov=(1 / n_1 + 1 / n_k) * sp.Identity(p))
    miss = n * sp.Trace(d.T * Wishart("W", df=n, dim=p) ** -1 * d) - Delta**2

    def moment(power: int) -> sp.Expr:
        value = expectation(miss**power)
        value = value.xreplace({t: Delta ** t.count(delta) for t in value.atoms(sp.Trace)})
        return partial_sum(value, growing=[n, n_1, n_k], order=1)

    rate, slope, bend = (Phi(sp.sqrt(x) / 2).diff(x, k).subs(x, Delta**2) for k in range(3))
    return rate + slope * moment(1) + bend * moment(2) / 2, slope**2 * moment(2)


def _term(name: str) -> sp.Expr:
    return at_two_classes(first_order()[name]).xreplace({log_odds: 0})


@tests("schervish/e_A")
@tests("schervish/e_P")
def _corrected_estimates() -> Reference:
    """Each symbol is read as its mean. An estimated Q is smooth in T, so it has Q's, to O(1/N)."""
    plugin, _ = _plugin_moments()
    means = {PCCR: plugin, ACCR: plugin + MCLACHLAN}
    means |= {
        x: _term(f"{rate}_mean") for x, rate in zip((Q1_hat, Q2_hat, Q3_hat), RATES, strict=True)
    }
    error = two_level_error().xreplace({log_odds: 0})
    return Reference(error, reading=lambda x: pooled(x.xreplace(means)), shown_as="Q1")


@tests("schervish/A.3")
def _plugin_variance() -> Reference:
    square = {E((PCCR - rho) ** 2): _plugin_moments()[1]}
    return Reference(
        _term("plugin_var"), reading=lambda x: x.xreplace(square), shown_as="variances"
    )
