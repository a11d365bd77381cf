# %% [markdown]
# # Block compound symmetry leaves two independent blocks
#
# Read beside sections 2 and 3 of Roy and Pavlenko.

# %%
import sympy as sp

from bcs_symbolic import Normal, derived, expectation, say, tell

tell("""A subject has m variables at each of u sites, with the covariance Sigma0 within a site and
Sigma1 between two. Write site i as a part common to the subject, plus a part of its own. Take three
sites, and rotate them by Helmert's matrix: their average, and two contrasts.""")
m = sp.Symbol("m", positive=True, integer=True)
Sigma0, Sigma1 = sp.MatrixSymbol("Sigma0", m, m), sp.MatrixSymbol("Sigma1", m, m)
common = Normal("common", cov=Sigma1)
x1, x2, x3 = (common + Normal(f"own{i}", cov=Sigma0 - Sigma1) for i in (1, 2, 3))
rotated = [(x1 + x2 + x3) / sp.sqrt(3), (x1 - x2) / sp.sqrt(2), (x1 + x2 - 2 * x3) / sp.sqrt(6)]
for i, j in (0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2):
    say(f"Cov(y{i + 1}, y{j + 1})", expectation(rotated[i] * rotated[j].T).expand().doit())

# %%
tell("""So the rotated columns are independent, and all contrasts have one covariance. The same sums
for any u give the two blocks of (3.7), and inverting them gives Lemma 1.""")
for name, value in (derived("helmert-blocks") | derived("bcs-inverse")).items():
    say(name, value)

tell("""The u - 1 contrasts pool their sums of squares, so their estimate has (n - 2)(u - 1) degrees
of freedom. That count enters every moment that follows.""")
