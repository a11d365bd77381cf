# %% [markdown]
# # The stochastic expansion, and the correction L
#
# Read beside section 6 of Roy and Pavlenko. Let n1, n2 and m grow together.

# %%
from bcs_symbolic.codegen.typeset import say
from bcs_symbolic.theory.two_level import expansion

# %% [markdown]
# A term's variance says how much it fluctuates. Every term of U and V has the order n^(-1/2),
# including the quadratic forms that the paper counts as O(1/n).

# %%
for term, order in expansion.fluctuation_orders().items():
    say(f"order n^-{order}", term)

# %% [markdown]
# So U0 is the limit of E U, U1 is all of U − E U, and U2 is the constant E U − U0. V splits in the
# same way. These are one block's limits, with q0 = rn − m.

# %%
say("U0", expansion.split("U").limit)
say("V0", expansion.split("V").limit)

# %% [markdown]
# Taylor's series sorts U/√V, and then the error Φ(U/√V), by the same orders.

# %%
for k, gamma in enumerate(expansion.gammas()):
    say(f"gamma{k}", gamma)
say("PPMC", sum(expansion.ppmc_terms()))

# %% [markdown]
# Its mean is Φ(γ0) + φ(γ0) L. The form of L is the paper's, but its moments differ.

# %%
say("L", expansion.correction())
for symbol, value in expansion.block_correction_moments().items():
    say(str(symbol), value)
