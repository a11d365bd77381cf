"""Two-class formulas from other papers, for the rates of class 2 with n = n_1 + n_k - 2."""

import sympy as sp

from bcs_symbolic.notation import Phi, phi
from bcs_symbolic.notation.multiclass import Delta, log_odds, n, n_1, n_k, p

# E(ACCR) - E(PCCR) at equal priors: McLachlan (1976), known to us only as Schervish's (4.1).
MCLACHLAN = phi(-Delta / 2) * Delta / 32 * (8 / n_k - (12 - Delta**2) / n)


def _okamoto(v: sp.Expr, own: sp.Expr, other: sp.Expr) -> sp.Expr:
    a1 = v**3 + (p - 3) * v - p * Delta
    a2 = v**3 + 2 * Delta * v**2 + (p - 3 + Delta**2) * v + (p - 2) * Delta
    a3 = 4 * v**3 + 4 * Delta * v**2 + (6 * p - 6 + Delta**2) * v + 2 * (p - 1) * Delta
    return Phi(v) - phi(v) / 2 * (a1 / (own * Delta**2) + a2 / (other * Delta**2) + a3 / (2 * n))


# The expected error, from Okamoto's (1963) expansion of the distribution of the score at the
# standardised cut-off v. We know it only at third hand, from a quotation of a quotation.
OKAMOTO = _okamoto(log_odds / Delta - Delta / 2, own=n_k, other=n_1)
