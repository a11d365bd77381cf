# %% [markdown]
# # The coefficients C, D, F and G
#
# Schervish writes each term as a coefficient times an integral J of a monomial in σ⁻¹y. Those
# integrals are derivatives of F. J3 and J4 are not centred, so they hold lower derivatives too.

# %%
from bcs_symbolic import derived
from bcs_symbolic.codegen.typeset import say
from bcs_symbolic.theory.multiclass import coefficients

for degree in (1, 2, 3, 4):
    say(f"J{degree}", coefficients.integral(degree))

# %% [markdown]
# Inverting those relations puts the operators in his basis, and is where σ⁻¹ enters C1 and C2.
# Each J is symmetric, so only the symmetric part of a coefficient counts, and that is shown.

# %%
for name, coefficient in coefficients.named_coefficients().items():
    say(name, coefficient)

# %% [markdown]
# The same change of basis gives the three terms of the apparent rate's variance.

# %%
for number, term in coefficients.variance_terms("apparent").items():
    say(f"R{number}", term)

# %% [markdown]
# Any result can be written out for a given number of classes.

# %%
for name, entry in derived("C1", k=3).items():
    say(name, entry)
