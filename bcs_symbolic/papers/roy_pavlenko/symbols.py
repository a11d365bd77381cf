"""The paper's letters, beyond those in `notation`.

A block of r sites is held as an m x r matrix, so a form in I ⊗ A is written as a trace.
"""

import sympy as sp

from bcs_symbolic.notation import Symmetric
from bcs_symbolic.notation.two_level import m, r, u

total_size = sp.Symbol("n", positive=True)
n0, q_2 = sp.symbols("n0 q_2", positive=True)
# Our names for the degrees of freedom of S1 and S2, in corrections.
f_1, f_2 = sp.symbols("f_1 f_2", positive=True)
U, V = sp.Symbol("U", real=True), sp.Symbol("V", positive=True)
gamma0, gamma1, gamma2 = sp.symbols("gamma:3")
prior = sp.Symbol("pi_p", positive=True)

Delta1, Delta2, Sigma0_hat, Sigma1_hat = (
    Symmetric(name, m, m) for name in ("Delta1", "Delta2", "Sigmahat0", "Sigmahat1")
)
Delta1_hat, Delta2_hat, S1, S2 = (
    Symmetric(name, m, m) for name in ("Deltahat1", "Deltahat2", "S1", "S2")
)
# One estimate from each population.
class_estimates = Symmetric("Deltahat^1", m, m), Symmetric("Deltahat^2", m, m)
# A subject's deviations from the class mean at the sites s and s*.
x_s, x_s_star = sp.MatrixSymbol("x_s", m, 1), sp.MatrixSymbol("x_s^*", m, 1)

Gamma, Gamma_hat, Xi = (
    Symmetric("Gamma", m * u, m * u),
    Symmetric("Gammahat", m * u, m * u),
    sp.MatrixSymbol("Xi", m * u, m * u),
)
x, nu, delta, eta, zeta = (
    sp.MatrixSymbol(name, m * u, 1) for name in ("x", "nu", "delta", "eta", "zeta")
)

# A new subject, the class means and their estimates, in one block and then in each of the two.
y, mu1, mu1_hat, mu2_hat = (
    sp.MatrixSymbol(name, m, r) for name in ("y", "mu^1", "muhat^1", "muhat^2")
)


def in_blocks(name: str) -> tuple[sp.MatrixSymbol, sp.MatrixSymbol]:
    """The first m entries of a rotated vector, and the other u - 1 sites."""
    return sp.MatrixSymbol(f"{name}_1", m, 1), sp.MatrixSymbol(f"{name}_-1", m, u - 1)
