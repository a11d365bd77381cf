# %% [markdown]
# # The exact law of the score
#
# In one column the score is T = w'Xd: w is the subject less the midpoint of the estimated means, d
# their difference, and X the inverse estimated covariance. The rows of (w, d) are independent and
# normal, with the mean (a, b) δᵢ and the covariance C.

# %%
from bcs_evaluators import two_level
from bcs_symbolic import derived
from bcs_symbolic.codegen.typeset import say

law = derived("transform")
for name in ("a", "b", "C_ww", "C_wd", "C_dd"):
    say(name, law[name])

# %% [markdown]
# No rotation changes the law of X. So Xd is g times d, plus a part across d in a uniform direction,
# and g and R = |Xd|²/(g|d|)² are independent ratios of chi-squares. Given them, E exp(hT) is
# elementary in z = gh.

# %%
for name in ("transform", "P", "Q"):
    say(name, law[name])

# %% [markdown]
# Gil-Pelaez's formula inverts it, so Fisher's rule's expected error is a double integral. It holds
# where the series does not, here with as many variables as degrees of freedom.

# %%
design = {"n_variables": 18, "n1": 10, "n2": 10, "d2_mean": 9}
say("series of order 3", round(two_level.epmc(**design, order=3), 6))
say("exact", round(two_level.epmc(**design, tolerance=1e-9), 6))
