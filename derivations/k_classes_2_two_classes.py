# %% [markdown]
# # The k-class route, worked at k = 2
#
# Read beside Theorem 1 and section 4 of Schervish, whose letters these are.

# %%
import sympy as sp

from bcs_symbolic import Normal, Phi, Wishart, derived, expectation, phi, say, tell, variance

tell("""Put class k at the origin, and class 1 at the distance Delta, so his Sigma is the number
sigma = Delta^2. A subject of class k is classified correctly when the score Y of class 1 against
it is negative. Given the training set Y is normal, so log E exp(-hY) = -h E Y + h^2 Var Y / 2.""")
p, n, n_1, n_k = sp.symbols("p n n_1 n_k", positive=True, integer=True)
sigma, Delta = sp.symbols("sigma Delta", positive=True)
h, b, c = sp.symbols("h b c", real=True)
mu, eye = sp.MatrixSymbol("mu", p, 1), sp.Identity(p)
own, X = Normal("own", cov=eye / n_k), n * Wishart("W", df=n, dim=p) ** -1
d = Normal("other", mean=mu, cov=eye / n_1) - own
D2, limit = sp.Trace(d.T * X * d), h * sigma / 2 + h**2 * sigma / 2
actual = h * (D2 / 2 + sp.Trace(d.T * X * own)) + h**2 * sp.Trace(d.T * X**2 * d) / 2
plug_in = h * D2 / 2 + h**2 * D2 / 2

# %%
tell("""The Bayes rate is F(b) = Phi(b / Delta) at b = sigma / 2. Read h as d/db. A trained rule's
rate is then exp(x) F, for the change x in that exponent, and its mean is (1 + E x + Var x / 2) F.
The apparent rate adds Lemma 1's change, from the last script, at A = h^2 sigma.""")
regime, Q = {"growing": [n, n_1, n_k], "order": 1}, {}
for name, exponent in ("Q1, actual", actual), ("Q3, plug-in", plug_in):
    mean = expectation(exponent, **regime) + variance(exponent, **regime) / 2
    Q[name] = sp.expand(mean.value.subs(sp.Trace(mu.T * mu), sigma) - limit)
Q["Q2, apparent"] = Q["Q3, plug-in"] - h**2 * sigma / (2 * n_k) - h**4 * sigma**2 / (4 * n)
for name, operator in Q.items():
    say(name, sp.collect(operator, h, sp.factor_terms))

# %%
tell("""He writes each term as a coefficient C times an integral J of a power of c = y / sigma. The
integrand for an operator Q(h) is E Q(-c - iZ / Delta), whose powers of c give C1 to C4.""")
Z = Normal("Z", dim=1)[0, 0]
integrand = sp.expand(expectation(Q["Q2, apparent"].subs(h, -c - sp.I * Z / sp.sqrt(sigma))))
for j in range(1, 5):
    (general,) = derived(f"C{j}", k=2).values()
    entries = {"sigma": sigma, "sigma_inv": 1 / sigma, "size": n_1}
    general = general.xreplace({x: entries[x.base.name] for x in general.atoms(sp.Indexed)})
    say(f"C{j}", integrand.coeff(c, j))
    say("  less the formula for any k, at k = 2", sp.expand(integrand.coeff(c, j) - general))

# %%
tell("""Apply the operators to F. The apparent rate less the plug-in rate is (4.1), which Schervish
quotes from McLachlan. Over phi(Delta / 2), it is:""")
gap = sp.Poly(Q["Q2, apparent"] - Q["Q3, plug-in"], h)
value = sum(term * Phi(b / Delta).diff(b, j) for (j,), term in gap.terms())
say("difference", sp.expand(value.subs({b: Delta**2 / 2, sigma: Delta**2}) / phi(Delta / 2)))
