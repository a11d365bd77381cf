# %% [markdown]
# # How much a trained rule's error varies
#
# Given the training set, Fisher's score for a subject of class 1 is N(−U, V), so the rule's own
# error is Φ(U/√V): a smooth function of two polynomial statistics. Take μ₁ = δ, μ₂ = 0 and Σ = I.

# %%
import sympy as sp

from bcs_symbolic import Normal, Phi, Wishart, evaluator, monte_carlo, variance

m, n1, n2 = sp.symbols("m n1 n2", positive=True, integer=True)
d2, delta, eye = sp.Symbol("d2", positive=True), sp.MatrixSymbol("delta", m, 1), sp.Identity(m)
mean1, mean2 = Normal("mean1", mean=delta, cov=eye / n1), Normal("mean2", cov=eye / n2)
weights = (Wishart("W", df=n1 + n2 - 2, dim=m) / (n1 + n2 - 2)) ** -1 * (mean1 - mean2)
U, V = sp.Trace(weights.T * ((mean1 + mean2) / 2 - delta)), sp.Trace(weights.T * weights)
error = Phi(U / sp.sqrt(V))

# %% [markdown]
# The regime matters. Holding m fixed leaves out terms that are large at twenty variables.

# %%
print("The variance of the error, at m = 20, sizes 100 and 100, and D^2 = 4:")
for regime, growing, order in [("fixed", [], 1), ("growing", [m], 1), ("growing", [m], 2)]:
    series = variance(error, growing=[n1, n2, *growing], order=order)
    spread = evaluator(series.subs(sp.Trace(delta.T * delta), d2), [m, n1, n2, d2])
    print(f"  m {regime}, order {order} = {spread(m=20, n1=100, n2=100, d2=4):.3e}")

design = {m: 20, n1: 100, n2: 100, delta: [2] + [0] * 19}
simulated = monte_carlo(error, design, runs=50_000, statistic="variance")
print(f"  simulated = {simulated.mean:.3e} +- {simulated.standard_error:.0e}")
