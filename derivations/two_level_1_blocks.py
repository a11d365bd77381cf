# %% [markdown]
# # Block compound symmetry leaves two independent blocks
#
# Read beside sections 2 and 3 of Roy and Pavlenko. A subject has m variables at each of u sites,
# with covariance Σ0 within a site and Σ1 between any two, so Γ = I ⊗ (Σ0 − Σ1) + J ⊗ Σ1.

# %%
from bcs_symbolic.codegen.typeset import say
from bcs_symbolic.theory.two_level import structure

# %% [markdown]
# Sum down the columns of the Helmert matrix H, for symbolic u. They are orthonormal, and only the
# first has a non-zero sum. So H′JH is u in its first entry and zero elsewhere.

# %%
helmert = structure.helmert()
say("squared lengths", helmert.squared_lengths)
say("inner products", helmert.inner_products)
say("column sums", helmert.column_sums)

# %% [markdown]
# The rotation therefore makes Γ block diagonal, which is (3.7). Invert the blocks and rotate back,
# and the inverse is I ⊗ A + J ⊗ B, which is Lemma 1.

# %%
gamma = structure.covariance()
say("Delta2", gamma.blocks()[0])
say("Delta1", gamma.blocks()[1])
say("A", gamma.inverse().identity_part)
say("B", gamma.inverse().ones_part)

# %% [markdown]
# The unbiased estimates of Σ0 and Σ1 give each block a sum of squares over its degrees of freedom.
# The u − 1 contrasts share one estimate, so theirs has (n − 2)(u − 1). That count matters in every
# moment that follows.

# %%
for block, estimate in zip(structure.blocks(), structure.estimated_blocks(), strict=True):
    say(f"{block.name} block's estimate", estimate)
    say(f"{block.name} block's degrees of freedom", block.df)
