"""Forms of a formula that keep its digits, where the form as written would lose them."""

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p

from bcs_symbolic.notation import Phi

# Each function f for which f(x) - 1 has a form of its own.
_LESS_ONE = {
    sp.exp: lambda x: expm1(x, evaluate=False),
    Phi: lambda x: -Phi(-x, evaluate=False),
    sp.erf: lambda x: -sp.erfc(x, evaluate=False),
}
# Gamma functions whose arguments differ by more have a ratio that may itself overflow.
_LARGEST_SHIFT = 16


def stable_form(node: sp.Basic) -> sp.Basic | None:
    """Another form of this node, if there is a better one. Its arguments are left as they are."""
    if isinstance(node, sp.log) and node.args[0].is_Add:
        one, *others = node.args[0].args
        if one == 1 and len(others) == 1:
            return log1p(others[0], evaluate=False)
    if node.is_Add and len(node.args) == 2 and node.args[0].is_Number:
        number, (factor, call) = node.args[0], node.args[1].as_coeff_Mul()
        if factor == -number and type(call) in _LESS_ONE:
            return factor * _LESS_ONE[type(call)](*call.args)
    return _gamma_ratio(node) if node.is_Mul else None


def _gamma_ratio(product: sp.Mul) -> sp.Expr | None:
    """Gamma(x + k) / Gamma(x) is a rising factorial, which needs neither of them."""
    gammas = {}
    for factor in product.args:
        call, power = factor.args if factor.is_Pow else (factor, sp.S.One)
        if isinstance(call, sp.gamma | sp.factorial) and power.is_Integer:
            shift = 1 if isinstance(call, sp.factorial) else 0
            gammas[factor] = call.args[0] + shift, power
    for above, (top, power) in gammas.items():
        for below, (bottom, other_power) in gammas.items():
            shift = top - bottom
            if power == -other_power > 0 and shift.is_Rational and abs(shift) <= _LARGEST_SHIFT:
                rest = (x for x in product.args if x not in (above, below))
                return sp.Mul(sp.RisingFactorial(bottom, shift, evaluate=False) ** power, *rest)
    return None
