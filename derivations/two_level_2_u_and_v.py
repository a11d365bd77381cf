# %% [markdown]
# # U and V, and their exact moments
#
# Read beside section 5 of Roy and Pavlenko.

# %%
import sympy as sp

from bcs_symbolic import Normal, Wishart, existence_condition, expectation, say, tell, variance

tell("""Take one whitened block of r columns, with mu1 = delta and mu2 = 0. Hold the training set:
the sample means a and b, and the inverse estimated covariance X. The score is linear in a new
subject of class 1, so it is N(-U, V), and the error is Phi(U / sqrt V).""")
m, r, n1, n2, q = sp.symbols("m r n1 n2 q", positive=True, integer=True)
delta, a, b = (sp.MatrixSymbol(name, m, r) for name in ("delta", "a", "b"))
d, X = sp.MatrixSymbol("d", m, r), sp.MatrixSymbol("X", m, m)
score = sp.Trace((Normal("x", mean=delta) - (a + b) / 2).T * X * d)
U, V = -expectation(score), variance(score)
say("U", U)
say("V", V)

# %%
tell("""Here d = a - b. Now give the training set its laws. The estimate has m + q degrees of
freedom, and the calculus integrates it and the means out exactly. p1 is the block's squared
distance, tr(delta' delta).""")
first = Normal("first", mean=delta, cov=sp.Identity(m) / n1)
second = Normal("second", cov=sp.Identity(m) / n2, columns=r)
laws = {a: first, b: second, d: first - second, X: (m + q) * Wishart("W", df=m + q, dim=m) ** -1}
signal = {sp.Trace(delta * delta.T): sp.Symbol("p1"), sp.Trace(delta.T * delta): sp.Symbol("p1")}
for name, part in ("U", U.xreplace(laws)), ("V", V.xreplace(laws)):
    say(f"E {name}", sp.factor(expectation(part).xreplace(signal)))
    say(f"the condition for E {name}", sp.simplify(existence_condition(part)))

tell("""The blocks are independent, so their moments add, each with its own q. `bcs-symbolic show
moments` prints the totals, with the variances.""")
