# %% [markdown]
# # U and V, and their exact moments
#
# Read beside section 5 of Roy and Pavlenko. Take one whitened block. X is its inverse estimated
# covariance and δ its true mean difference. η and ζ are the standardised errors in the estimated
# difference and in the grand mean.

# %%
from bcs_symbolic.codegen.typeset import say
from bcs_symbolic.theory.two_level import moments, score

# %% [markdown]
# The score is linear in a new subject, so given the training set it is N(−U, V). Averaging over
# the subject gives the five terms of (5.17) and the three of (5.18).

# %%
conditional = score.given_training()
say("U", score.total(conditional.mean))
say("V", score.total(conditional.variance))

# %% [markdown]
# Now η and ζ are standard normal, and X is ν times an inverse Wishart matrix. The calculus
# integrates them out exactly. The block has r columns and ν = m + q, and p1 and p2 are the sum of
# its signal's eigenvalues and of their squares.

# %%
for name, moment in moments.exact_moments().items():
    say(name, moment.block)
    say("  which exists if", moment.exists)

# %% [markdown]
# The blocks are independent, so their moments add. The total depends on how the distance is split
# between the mean block and the contrasts.

# %%
say("E U", moments.exact_moments()["mean_u"].total)
