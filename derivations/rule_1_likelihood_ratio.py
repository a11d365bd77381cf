# %% [markdown]
# # The likelihood-ratio rule
#
# The Z rule compares a subject's squared distances from the two sample means, each with the weight
# nᵢ/(nᵢ + 1). It is unchanged by any affine map, so take μ₁ = δ, μ₂ = 0 and Σ = I.

# %%
import sympy as sp

from bcs_symbolic import Normal, Wishart, evaluator, monte_carlo, probability

m, n1, n2 = sp.symbols("m n1 n2", positive=True, integer=True)
d2, delta, eye = sp.Symbol("d2", positive=True), sp.MatrixSymbol("delta", m, 1), sp.Identity(m)
mean1, mean2 = Normal("mean1", mean=delta, cov=eye / n1), Normal("mean2", cov=eye / n2)
S, x = Wishart("W", df=n1 + n2 - 2, dim=m) / (n1 + n2 - 2), Normal("x", mean=delta)
Z = n2 / (n2 + 1) * sp.Trace((x - mean2).T * S**-1 * (x - mean2))
Z -= n1 / (n1 + 1) * sp.Trace((x - mean1).T * S**-1 * (x - mean1))

# %% [markdown]
# A subject x of class 1 is misclassified when Z < 0. With unequal sizes Z is quadratic in x, so
# there is no U/V step, and the series comes from its cumulants. The dimension grows with the sizes.

# %%
print("The Z rule's error for class 1, at m = 10, sizes 30 and 15, and D^2 = 4:")
for order in range(3):
    series = probability(Z < 0, growing=[m, n1, n2], order=order)
    error = evaluator(series.subs(sp.Trace(delta.T * delta), d2), [m, n1, n2, d2])
    print(f"  order {order} = {error(m=10, n1=30, n2=15, d2=4):.7f}")

simulated = monte_carlo(Z < 0, {m: 10, n1: 30, n2: 15, delta: [2] + [0] * 9}, runs=200_000)
print(f"  simulated = {simulated.mean:.4f} +- {simulated.standard_error:.4f}")
