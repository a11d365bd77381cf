# %% [markdown]
# # k classes, many variables and several sites
#
# This joins the two papers. The l scores against class k are sums over the mean block and the
# contrasts, and so is their cumulant generating function. Scale the sizes and m by t.

# %%
from bcs_symbolic.codegen.typeset import say
from bcs_symbolic.theory.multiclass import high_dimensional

# %% [markdown]
# At order 0 the scores are normal. A block of r columns, with q = r × (all subjects) − m, adds
# these to their limits and covariance. The terms in 1/size[i] are the cost of estimated means.

# %%
limit, covariance = high_dimensional.block_limit()
say("b[i]", limit)
say("cov[i, j]", covariance)

# %% [markdown]
# Order 1 is an operator in h = ∂/∂b on that normal probability. `gram` holds the fourth-order
# products of the mean differences, which play the part of the signal's eigenvalues.

# %%
say("K1", high_dimensional.block_operator(1))
