# %% [markdown]
# # The exact law of the score
#
# In one column, the score's moment generating function is elementary given two scalars.

# %%
import sympy as sp

from bcs_evaluators import two_level
from bcs_symbolic import Normal, covariance, expectation, say, tell

tell("""The score is T = w'Xd: w is the subject less the midpoint of the sample means, d their
difference, and X the inverse estimated covariance. The rows of (w, d) are independent and normal.
For a row whose true difference is 1, and classes of N each:""")
N, R, z = sp.symbols("N R z", positive=True)
a, b, x = (Normal(name, dim=1)[0, 0] for name in "abx")
first, second = 1 + a / sp.sqrt(N), b / sp.sqrt(N)
row = sp.Matrix([1 + x - (first + second) / 2, first - second])
mean, C = expectation(row), sp.Matrix(2, 2, lambda i, j: covariance(row[i], row[j]))
say("mean", list(mean))
say("covariance", C.tolist())

# %%
tell("""No rotation changes the law of X. So Xd is g times d, plus a part across d in a uniform
direction, and g and R = |Xd|^2 / (g|d|)^2 are independent ratios of chi-squares. Weighting by
exp(z w'd) leaves the rows normal, and the part across d then adds a noncentral chi-square. With
z = gh, E exp(hT) = Q^(-m/2) exp(D^2 P / Q), where:""")
precision = C.inv() - z * sp.Matrix([[0, 1], [1, 0]])
tilted = precision.inv() * C.inv() * mean
centrality, s = tilted.dot(precision * tilted), z**2 * (R - 1) / (2 * precision.det())
Q = sp.cancel((precision * C).det() * (1 - 2 * s))
exponent = (centrality - mean.dot(C.inv() * mean)) / 2 + centrality * s / (1 - 2 * s)
say("Q", sp.collect(sp.expand(Q), z, sp.factor))
say("P", sp.collect(sp.expand(sp.cancel(exponent * Q)), z, sp.factor))

# %%
tell("""Gil-Pelaez's formula inverts that, so the expected error is a double integral. It holds
where the series does not, here with 18 variables, classes of 10 and D^2 = 9:""")
design = {"n_variables": 18, "n1": 10, "n2": 10, "d2_mean": 9}
say("series of order 3", round(two_level.epmc(**design, order=3), 6))
say("exact", round(two_level.epmc(**design, tolerance=1e-9), 6))
