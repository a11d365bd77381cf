# %% [markdown]
# # More classes, and many variables
#
# The same route with two scores, first with the dimension fixed and then growing.

# %%
import sympy as sp

from bcs_symbolic import Normal, Wishart, derived, expectation, say, tell, variance

tell("""With three classes of N each, class k must beat two scores, and its Bayes rate F is a
bivariate normal probability. Weight the scores by h1 and h2, and read each as the derivative in its
limit. sij is the inner product of the means of classes i and j, taken from that of class k.""")
p, N = sp.symbols("p N", positive=True)
h, eye = sp.symbols("h1 h2"), sp.Identity(p)
mu = [sp.MatrixSymbol(f"mu{i}", p, 1) for i in (1, 2)]
own, X = Normal("own", cov=eye / N), (3 * N - 3) * Wishart("W", df=3 * N - 3, dim=p) ** -1
d = [Normal(f"mean{i}", mean=mu[i], cov=eye / N) - own for i in (0, 1)]
combined = X * (h[0] * d[0] + h[1] * d[1])
exponent = sum(h[i] * sp.Trace(d[i].T * X * d[i]) / 2 for i in (0, 1))
exponent += sp.Trace(combined.T * own) + sp.Trace(combined.T * combined) / 2
names = {(i, j): sp.Symbol(f"s{i + 1}{j + 1}") for i, j in [(0, 0), (0, 1), (1, 1)]}
products = {expectation(mu[i].T * mu[j]): name for (i, j), name in names.items()}


def show(operator, monomials):
    polynomial = sp.Poly(sp.expand(operator.subs(products)), *h)
    for monomial in monomials:
        say(f"coefficient of {monomial}", sp.factor(polynomial.coeff_monomial(monomial)))


# %%
tell("""With p fixed, the mean of the actual rate is (1 + E x + Var x / 2) F for the change x in the
exponent. No inverse of the sij appears, so the means may be collinear. Three of its terms:""")
series = expectation(exponent, growing=N, order=1) + variance(exponent, growing=N, order=1) / 2
show(series.terms[1], [h[0], h[0] * h[1], h[0] ** 3])

tell("For any k the terms become sums over the other classes, and dFj is a j-th derivative of F:")
say("Q1", derived("Q1")["Q1"])

# %%
tell("""When p grows with N, the limit itself changes. These are the first score's limit, half its
variance and the covariance, where the noise in the estimated means now counts. The exponents of
independent blocks add, which gives the BCS rule with k classes.""")
show(expectation(exponent, growing=[N, p], order=0).terms[0], [h[0], h[0] ** 2, h[0] * h[1]])
