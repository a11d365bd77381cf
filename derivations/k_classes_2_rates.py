# %% [markdown]
# # Means and variances of the three rates
#
# Read beside Theorems 1 and 2 of Schervish. The Bayes rate of class k is a normal probability F(b)
# in l = k − 1 dimensions. A trained rule perturbs its limits b and its covariance σ. Both changes
# are derivatives in the limits, so each rate is an operator in h = ∂/∂b acting on F.

# %%
from bcs_symbolic.codegen.typeset import say
from bcs_symbolic.theory.multiclass import rates, scores

# %% [markdown]
# The operator for the mean is the mean of the perturbation plus half its variance. The calculus
# gives both as traces, and these turn into sums over the other classes. k stays symbolic.

# %%
say("Q1, actual", rates.mean_operator("actual"))
say("Q3, plug-in", rates.mean_operator("plugin"))

# %% [markdown]
# The apparent rate differs from the plug-in rate by Lemma 1 alone. This is (A.2).

# %%
say("Q2 - Q3", scores.tidy(rates.mean_operator("apparent") - rates.mean_operator("plugin")))

# %% [markdown]
# Applied to F, whose derivatives of order j are dFj, they give the 1/N terms. No inverse of σ
# appears, so the means may be collinear.

# %%
for name, term in rates.first_order().items():
    say(name, term)
