# %% [markdown]
# # Two classes: McLachlan's and Okamoto's expansions
#
# Read beside section 4 of Schervish. With one other class at the distance Δ, σ is Δ² and F(b) is
# Φ(b/Δ), so every derivative of F is a Hermite polynomial times φ.

# %%
from bcs_symbolic.codegen.typeset import say
from bcs_symbolic.notation.multiclass import log_odds
from bcs_symbolic.theory.multiclass import two_class

forms = two_class.closed_forms()

# %% [markdown]
# The mean of the actual rate, at any priors, is the complement of Okamoto's expected error.

# %%
say("actual rate less Bayes rate", forms["actual_mean"])

# %% [markdown]
# At equal priors, these are the biases of the two estimates. Their difference is (4.1), which
# Schervish quotes from McLachlan.

# %%
for name in ("apparent_bias", "plugin_bias", "apparent_less_plugin"):
    say(name, forms[name].subs(log_odds, 0))
