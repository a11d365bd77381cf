# %% [markdown]
# # Training observations, given the estimates
#
# Read beside Lemma 1 and (3.2) of Schervish. The apparent rate classifies the very observations
# that trained the rule, so it needs their law given T, the class means and the pooled covariance W.

# %%
from bcs_symbolic.codegen.typeset import say
from bcs_symbolic.notation.multiclass import l
from bcs_symbolic.theory.multiclass import residuals

# %% [markdown]
# T is complete and sufficient. So the generating function of two residuals given T is the unbiased
# estimator of their unconditional one. Its logarithm is that of two independent N(0, W) vectors,
# plus this term in a′Wa, a′Wb and b′Wb.

# %%
say("change in the exponent", residuals.conditional_exponent())

# %% [markdown]
# A polynomial in the generating function is a Hermite polynomial in the density. Here A11, A12 and
# A22 are the residuals' inner products in the inverse of W.

# %%
say("factor in Lemma 1", residuals.pair_density())

# %% [markdown]
# One observation's l scores are a projection of it, so the same factor holds with l for p.

# %%
say("factor in (3.2)", residuals.single_density(l))
