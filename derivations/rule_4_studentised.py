# %% [markdown]
# # The studentised classification statistic
#
# Fisher's score less half the estimated squared distance D², over D, is nearly standard normal for
# a subject of class 1, whatever the true distance Δ. That lets a cut-off fix one error rate. Both
# classes have N subjects, and the dimension p is fixed.

# %%
import sympy as sp

from bcs_symbolic import Normal, Wishart, evaluator, monte_carlo, phi, probability

p, N = sp.symbols("p N", positive=True, integer=True)
x, Delta = sp.Symbol("x", real=True), sp.Symbol("Delta", positive=True)
delta, eye = sp.MatrixSymbol("delta", p, 1), sp.Identity(p)
mean1, mean2 = Normal("mean1", mean=delta, cov=eye / N), Normal("mean2", cov=eye / N)
weights = (Wishart("W", df=2 * N - 2, dim=p) / (2 * N - 2)) ** -1 * (mean1 - mean2)
score = sp.Trace(weights.T * (Normal("subject", mean=delta) - (mean1 + mean2) / 2))
D2 = sp.Trace(weights.T * (mean1 - mean2))
below = (score - D2 / 2) / sp.sqrt(D2) <= x

# %% [markdown]
# The statistic is linear in the subject, so `probability` conditions on the training set first.

# %%
series = probability(below, growing=N, order=1).subs(sp.Trace(delta.T * delta), Delta**2)
bracket = sp.collect(sp.expand(series.terms[1] * 2 * N / phi(x)), [x, 1 / Delta])
print("The chance of a value below x is Phi(x) + phi(x) B / (2N), with")
print("  B =", bracket)

print("At p = 5, Delta = 2, x = -1.645 and N = 800:")
print(f"  series = {evaluator(series, [p, N, Delta, x])(p=5, N=800, Delta=2, x=-1.645):.6f}")
simulated = monte_carlo(below, {p: 5, N: 800, delta: [2, 0, 0, 0, 0], x: -1.645}, runs=500_000)
print(f"  simulated = {simulated.mean:.4f} +- {simulated.standard_error:.4f}")
