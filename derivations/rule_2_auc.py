# %% [markdown]
# # The expected AUC of Fisher's rule
#
# The area under a rule's ROC curve is the chance that it scores a subject of class 1 above one of
# class 2. No threshold enters. As the rule is affine invariant, take μ₁ = δ, μ₂ = 0 and Σ = I.

# %%
import sympy as sp

from bcs_evaluators import two_level
from bcs_symbolic import Normal, Wishart, evaluator, monte_carlo, probability

m, n1, n2 = sp.symbols("m n1 n2", positive=True, integer=True)
d2, delta = sp.Symbol("d2", positive=True), sp.MatrixSymbol("delta", m, 1)
d = Normal("d", mean=delta, cov=(1 / n1 + 1 / n2) * sp.Identity(m))
S = Wishart("W", df=n1 + n2 - 2, dim=m) / (n1 + n2 - 2)
x1, x2 = Normal("x1", mean=delta), Normal("x2", dim=m)
ordered = sp.Trace(x1.T * S**-1 * d) > sp.Trace(x2.T * S**-1 * d)

# %% [markdown]
# The series lets the dimension grow with the sizes. The exact law of the score checks it.

# %%
print("The expected AUC, at m = 10, sizes 30 and 15, and D^2 = 4:")
for order in range(3):
    series = probability(ordered, growing=[m, n1, n2], order=order)
    auc = evaluator(series.subs(sp.Trace(delta.T * delta), d2), [m, n1, n2, d2])
    print(f"  order {order} = {auc(m=10, n1=30, n2=15, d2=4):.7f}")

print(f"  exact = {two_level.auc(n_variables=10, n1=30, n2=15, d2_mean=4, tolerance=1e-9):.7f}")
simulated = monte_carlo(ordered, {m: 10, n1: 30, n2: 15, delta: [2] + [0] * 9}, runs=200_000)
print(f"  simulated = {simulated.mean:.4f} +- {simulated.standard_error:.4f}")
