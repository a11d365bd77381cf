# %% [markdown]
# # The expected error to any order
#
# The score is linear in ζ as well as in the new subject, so both integrate out exactly. Given X and
# the estimated difference d, one block's score is N(M, S).

# %%
import sympy as sp

from bcs_symbolic.calculus import edgeworth
from bcs_symbolic.codegen.typeset import say
from bcs_symbolic.notation.two_level import contrast_signal, d2_mean, log_odds, m, n1, n2, u
from bcs_symbolic.theory.two_level import score, series

say("M", score.total(score.given_direction().mean))
say("S", score.total(score.given_direction().variance))

# %% [markdown]
# Its cumulant generating function is log E exp(hM + h²S/2), which adds over the blocks. Scale n1,
# n2 and m by t, and let k{i}_{j} be the coefficient of h^j / t^i. Order 0 is a normal score.
# For a block of r columns, 1/e = rn − m, y = me, v = 1/n, b = (n1 − n2)/n and s2 = 1/n1 + 1/n2.

# %%
for order in (0, 1):
    for power, term in series.block_terms(order).items():
        say(f"k{order}_{power}", term)

# %% [markdown]
# The higher orders act on that normal score's error, with h read as the derivative in its mean.
# This gives Φ(z) + φ(z)(T1 + T2 + ...), with Hermite polynomials in each term.

# %%
result = series.series(2)
say("z", result.standardise[edgeworth.z])
say("sd", result.standardise[edgeworth.sd])
for order, term in result.corrections.items():
    say(f"T{order}", term)

# %% [markdown]
# The partial sums on one of the paper's designs, where it prints 0.399 and simulation gives 0.3176:

# %%
design = {m: 10, u: 8, n1: 10, n2: 10, d2_mean: 4, log_odds: 0}
design |= {contrast_signal(j): 0 for j in (1, 2, 3)}
for order in range(3):
    say(f"order {order}", sp.N(series.epmc(order).xreplace(design), 4))
