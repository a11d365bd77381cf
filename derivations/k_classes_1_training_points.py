# %% [markdown]
# # Training observations, given the estimates
#
# Read beside Lemma 1 and (3.2) of Schervish.

# %%
import sympy as sp

from bcs_symbolic import Normal, Wishart, expand_in, expectation, say, tell, variance

tell("""The apparent rate classifies the observations that trained the rule, so it needs their law
given T, the class means and the pooled covariance W. Start without conditioning. A residual e has
log E exp(a'e) equal to this, where A = a'Va for the true covariance V:""")
p, n, n_k, A = sp.symbols("p n n_k A", positive=True)
a, x = sp.MatrixSymbol("a", p, 1), Normal("x", dim=p)
residual = x - (x + Normal("others", cov=(n_k - 1) * sp.Identity(p))) / n_k
length = {sp.Trace(a.T * a): A}
form = sp.expand(variance(a.T * residual).subs(length) / 2)
say("form", form)

# %%
tell("""T is complete and sufficient, so the generating function given T is the unbiased estimator
of exp(form). Putting W for V overshoots by half the variance of the form. Take that off, and the
exponent differs from that of N(0, W) by:""")
estimated = form.subs(A, sp.Trace(a.T * Wishart("W", df=n, dim=p) * a) / n)
exponent = form - variance(estimated).subs(length) / 2
change = expand_in(exponent, growing=[n, n_k], order=1).terms[1]
say("change", sp.expand(change))

# %%
tell("""A factor P(a) of a normal generating function is the factor E P(e + iZ) of its density. With
A now the residual's squared length in the inverse of W, that is the factor of (3.2):""")
shifted = a + sp.I * Normal("Z", dim=p)
factor = 1 + expectation(change.subs(A, sp.Trace(shifted.T * shifted))).subs(length)
say("factor", sp.collect(sp.expand(factor), A))
