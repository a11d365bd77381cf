# %% [markdown]
# # The stochastic expansion, and the correction L
#
# Read beside section 6 of Roy and Pavlenko.

# %%
import sympy as sp

from bcs_symbolic import Normal, Phi, Wishart, expand_in, expectation, phi, say, tell, variance

tell("""Take one column, and classes of N each. Let N and m grow together, with q = 2N - m. U tends
to a limit U0. Its variance and its bias are both of the order 1/N, and so are those of V.""")
m, N, q, D2 = sp.symbols("m N q D2", positive=True)
delta, eye = sp.MatrixSymbol("delta", m, 1), sp.Identity(m)
a, b = Normal("a", mean=delta, cov=eye / N), Normal("b", cov=eye / N)
weights = (2 * N - 2) * Wishart("W", df=2 * N - 2, dim=m) ** -1 * (a - b)
U, V = sp.Trace(weights.T * ((a + b) / 2 - delta)), sp.Trace(weights.T * weights)


def term(moment, x, order):
    series = moment(x, growing=[m, N], order=order)
    return series.named({D2: sp.Trace(delta.T * delta), q: 2 * N - m}).terms[order]


for name, part in ("U", U), ("V", V):
    say(f"{name}0", term(expectation, part, 0))
    say(f"bias of {name}", term(expectation, part, 1))
say("Var U", term(variance, U, 1))

# %%
tell("""So U = U0 + U1 + U2, where U1 = U - E U has the order N^(-1/2) and the bias U2 the order
1/N. V splits likewise. Taylor's series sorts U / sqrt V by those orders, with t marking them.""")
(U0, U1, U2, V1, V2), (V0, t) = sp.symbols("U0 U1 U2 V1 V2"), sp.symbols("V0 t", positive=True)
ratio = (U0 + U1 / sp.sqrt(t) + U2 / t) / sp.sqrt(V0 + V1 / sp.sqrt(t) + V2 / t)
series = expand_in(ratio, growing=t, order=1)
for k in range(3):
    say(f"gamma{k}", sp.expand(series.terms[k / 2].subs(t, 1)))

# %%
tell("""The same step inside Phi gives the error of one trained rule. As gamma1 has the mean 0, the
expected error is Phi(gamma0) + phi(gamma0) L, where L is the mean of this:""")
g0, g1, g2 = sp.symbols("gamma:3")
error = expand_in(Phi(g0 + g1 / sp.sqrt(t) + g2 / t), growing=t, order=1)
say("integrand", sp.expand(error.terms[1].subs(t, 1) / phi(g0)))
