# %% [markdown]
# # The price of estimating a portfolio
#
# The minimum-variance portfolio of p assets has the weights Σ⁻¹1 / 1′Σ⁻¹1, and the variance
# 1 / 1′Σ⁻¹1. An investor has only a Wishart matrix with n degrees of freedom in place of Σ.

# %%
import numpy as np
import sympy as sp

from bcs_symbolic import Wishart, evaluator, expectation, monte_carlo

n, p = sp.symbols("n p", positive=True, integer=True)
Sigma, ones = sp.MatrixSymbol("Sigma", p, p), sp.OneMatrix(p, 1)
W = Wishart("W", df=n, scale=Sigma)
weights = W**-1 * ones / sp.Trace(ones.T * W**-1 * ones)
ratio = sp.Trace(weights.T * Sigma * weights) * sp.Trace(ones.T * Sigma**-1 * ones)

# %% [markdown]
# That is the variance out of sample over the optimum. It is a ratio of statistics, and so has no
# polynomial's exact mean. With p growing, Σ drops out and the series stops after its second term.

# %%
print("The expected variance out of sample, over the optimum:")
for order in range(4):
    series = expectation(ratio, growing=[n, p], order=order)
    print(f"  order {order} =", sp.factor(series, n, p))

print("At n = 40 and p = 10, with unequal variances:")
print(f"  series = {evaluator(series, [n, p])(n=40, p=10):.4f}")
simulated = monte_carlo(ratio, {n: 40, p: 10, Sigma: np.diag(np.arange(1, 11)) + 1}, runs=100_000)
print(f"  simulated = {simulated.mean:.4f} +- {simulated.standard_error:.4f}")
