"""The k-class results at k = 2, in closed form. Rates are those of class 2."""

from functools import cache

import sympy as sp

from bcs_symbolic.calculus.rational import Field, Ratio, atoms_of, coefficients
from bcs_symbolic.calculus.series.edgeworth import cdf_slope, z
from bcs_symbolic.notation import Phi, phi
from bcs_symbolic.notation.multiclass import Delta, F, log_odds, n_1, rho, sigma, sigma_inv, size

from .rates import bias, first_order
from .scores import CLASSES, tidy

# The one limit b_1 = sigma_11 / 2 - log(pi_1 / pi_2), in standard deviations.
Z = Delta / 2 - log_odds / Delta


def at_two_classes(expression: sp.Expr) -> sp.Expr:
    """With one other class, sigma is Delta^2 and F(b) is Phi(b / Delta)."""
    density = sp.Dummy()
    values = {sigma[1, 1]: Delta**2, sigma_inv[1, 1]: Delta**-2, size[1]: n_1, rho: Phi(Z)}
    for order in range(1, 5):
        values[F(order)[(1,) * order]] = (
            density * cdf_slope(order, z).xreplace({z: Z}) / Delta**order
        )
    scalar = CLASSES.written_out(expression, 1).xreplace(values)
    field = Field(dict.fromkeys([density, *atoms_of(scalar)]))
    whole = field.read(scalar)
    parts = coefficients(whole.numerator, field.read(density).numerator)
    return sp.Add(
        *(tidy(field.write(Ratio(x, whole.denominator))) * phi(Z) ** k for k, x in enumerate(parts))
    )


@cache
def closed_forms() -> dict[str, sp.Expr]:
    """The 1/N terms of `first_order`, and the biases of the two estimates of the actual rate."""
    terms = first_order()
    differences = {
        "apparent_bias": bias("apparent"),
        "plugin_bias": bias("plugin"),
        "apparent_less_plugin": terms["apparent_mean"] - terms["plugin_mean"],
    }
    return {name: at_two_classes(term) for name, term in (terms | differences).items()}
