# %% [markdown]
# # The expected error to any order
#
# The score's cumulants add over the blocks, and Edgeworth's series turns them into the error.

# %%
import sympy as sp

from bcs_evaluators import two_level
from bcs_symbolic import Normal, Wishart, cumulant, evaluator, probability, say, tell

tell("""State the rule. Each block has its own sample means and its own Wishart estimate. The
classes have N subjects each, and all the signal D2 is in the mean block, as in the paper.""")
m, u, N, D2 = sp.symbols("m u N D2", positive=True)
delta, eye = sp.MatrixSymbol("delta", m, 1), sp.Identity(m)
parts = {}
for name, signal in {"mean": delta, "contrast": sp.ZeroMatrix(m, u - 1)}.items():
    df = (2 * N - 2) * signal.cols
    a = Normal(f"{name} a", mean=signal, cov=eye / N)
    b = Normal(f"{name} b", cov=eye / N, columns=signal.cols)
    centred = Normal(f"{name} x", mean=signal) - (a + b) / 2
    parts[name] = sp.Trace(centred.T * df * Wishart(name, df=df, dim=m) ** -1 * (a - b))
distance = {sp.Trace(delta.T * delta): D2}

# %%
tell("""Let m and N grow together, and hold u. In the limit each block's score is normal: its third
cumulant vanishes. The contrasts add variance and no signal, so more sites can hurt.""")
for name, part in parts.items():
    for j in 1, 2, 3:
        limit = cumulant(*[part] * j, growing=[m, N], order=0).subs(distance)
        say(f"{name} block, cumulant {j}", sp.factor(limit))

# %%
tell("""The later terms of the cumulants correct that normal law. On one of the paper's designs,
m = 10, u = 8, N = 10 and D2 = 4, it prints 0.399. The partial sums are:""")
for order in range(3):
    series = probability(sum(parts.values()) < 0, growing=[m, N], order=order).subs(distance)
    say(f"order {order}", round(evaluator(series, [m, u, N, D2])(m=10, u=8, N=10, D2=4), 4))
say("true error", round(two_level.epmc(n_variables=10, n_sites=8, n1=10, n2=10, d2_mean=4), 4))
