# %% [markdown]
# # The BCS rule when the sites grow too
#
# Under Roy and Pavlenko's condition A1, u grows with m and n. Take N subjects in each class and all
# the signal in the mean block. The score adds over the two blocks, and the second is pure noise.

# %%
import sympy as sp

from bcs_evaluators import two_level
from bcs_symbolic import Normal, Wishart, evaluator, monte_carlo, probability

m, u, N = sp.symbols("m u N", positive=True, integer=True)
d2, delta, eye = sp.Symbol("d2", positive=True), sp.MatrixSymbol("delta", m, 1), sp.Identity(m)
score = 0
for name, signal in {"mean": delta, "contrast": sp.ZeroMatrix(m, u - 1)}.items():
    df = (2 * N - 2) * signal.cols
    first = Normal(f"{name} 1", mean=signal, cov=eye / N)
    second = Normal(f"{name} 2", cov=eye / N, columns=signal.cols)
    centred = Normal(f"{name} x", mean=signal) - (first + second) / 2
    score += sp.Trace(centred.T * (Wishart(name, df=df, dim=m) / df) ** -1 * (first - second))

# %% [markdown]
# The noise has the variance 2mu/N, which grows, so the error tends to 1/2. The series runs in odd
# powers of t^(−1/2), and through order 2 it leaves a remainder of the order t^(−5/2).

# %%
series = probability(score < 0, growing=[m, u, N], order=2)
error = evaluator(series.subs(sp.Trace(delta.T * delta), d2), [m, u, N, d2])
print("At m = t, u = 2t, N = 2t and D^2 = 4:")
for t in 10, 40, 160, 640:
    design = {"n_variables": t, "n_sites": 2 * t, "n1": 2 * t, "n2": 2 * t, "d2_mean": 4}
    value, truth = error(m=t, u=2 * t, N=2 * t, d2=4), two_level.epmc(**design)
    print(f"  t = {t:3}: series = {value:.6f}, remainder * t^2.5 = {(truth - value) * t**2.5:.2f}")

simulated = monte_carlo(score < 0, {m: 10, u: 20, N: 20, delta: [2] + [0] * 9}, runs=20_000)
print(f"  t =  10: simulated = {simulated.mean:.4f} +- {simulated.standard_error:.4f}")
