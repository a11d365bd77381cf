"""The formulas behind the paper's tables, from its sections 5 and 6. Here q = n - m - 2."""

import sympy as sp

from bcs_symbolic.notation import Phi, phi
from bcs_symbolic.notation.two_level import U0, U1, U2, V0, V1, V2, E, d2, m, n, n1, n2, q, u

Q = n - m - 2

# The factors that recur: the paper's E(n - 2)W^-1 and E((n - 2)W^-1)^2, and its two distances.
FIRST_MOMENT = (n - 2) * (1 / q + 1 / q**2)
SECOND_MOMENT_TAIL = (n - 2) ** 2 * (4 * (n - 2) - q) / q**4
SECOND_MOMENT = (n - 2) ** 3 / q**3 + SECOND_MOMENT_TAIL
U_DISTANCE = d2 + (n1 - n2) / (n1 * n2) * m * u
V_DISTANCE = d2 + n / (n1 * n2) * m * u

TERMS = {
    U0: -FIRST_MOMENT / 2 * U_DISTANCE,
    V0: SECOND_MOMENT * V_DISTANCE,
    E(U1): sp.S.Zero,
    E(V1): sp.S.Zero,
    # Printed with (1 + q_2)^2 for q^2, and no q_2 is defined. The tables were computed with q^2.
    E(U2): (n - 2) / (-2 * q**2) * U_DISTANCE,
    E(V2): SECOND_MOMENT_TAIL * V_DISTANCE,
    E(U1**2): SECOND_MOMENT * (d2 * (n1 / (n * n2) + 1 / n) + m * u / (n1 * n2)),
    E(V1**2): 4 * n * (n - 2) ** 5 / (n1 * n2) * ((n - 2) * m + (n - 2 + m) ** 2) / q**7 * d2,
    E(U1 * V1): -2 / n2 * (n - 2) ** 4 * (n - 2 + m) / q**5 * d2,
}

GAMMA0 = U0 / sp.sqrt(V0)
L = (
    (E(U1) + E(U2)) / sp.sqrt(V0)
    - U0 / (2 * sp.sqrt(V0) ** 3) * (E(V1) + E(V2))
    - U0 / (2 * sp.sqrt(V0) ** 3) * E(U1**2)
    + U0 / (8 * sp.sqrt(V0) ** 5) * (3 - U0**2 / V0) * E(V1**2)
    - 1 / (2 * sp.sqrt(V0) ** 3) * (1 - U0**2 / V0) * E(U1 * V1)
)
LIMIT = Phi(GAMMA0)
THEOREM_2 = Phi(GAMMA0) + phi(GAMMA0) * L

# Kubokawa, Hyodo and Srivastava (2013), known to us only as Remarks 1 and 2 quote them.
KUBOKAWA = {
    U0: -(n - 2) / (2 * q) * (d2 + (n1 - n2) / (n1 * n2) * m),
    V0: (n - 2) ** 3 / q**3 * (d2 + n / (n1 * n2) * m),
}


def in_design(expression: sp.Expr, terms: dict[sp.Expr, sp.Expr] = TERMS) -> sp.Expr:
    """An expression in the symbols of `TERMS`, written out in m, u, n1, n2 and d2."""
    return expression.xreplace(terms).xreplace({q: Q})
