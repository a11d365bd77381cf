"""`monte_carlo` against laws that are known exactly."""

import numpy as np
import pytest
import sympy as sp
from scipy import special, stats

from bcs_symbolic import Normal, Wishart, monte_carlo
from bcs_symbolic.notation import Phi, phi

m, n = sp.symbols("m n", positive=True)
i, j = sp.symbols("i j", integer=True)
Sigma, mu = sp.MatrixSymbol("Sigma", m, m), sp.MatrixSymbol("mu", m, 1)
W, V = Wishart("W", df=n, dim=m), Wishart("V", df=7, dim=m)
S = Wishart("S", df=n, scale=Sigma)
z, y = Normal("z", dim=m), Normal("y", mean=mu, cov=Sigma)


def design(size, df=None):
    steps = np.arange(size)
    sigma = 0.6 ** np.abs(steps - steps[:, None]) * np.outer(1 + steps / size, 1 + steps / size)
    return {m: size, n: df or size + 12.5, Sigma: sigma, mu: np.cos(steps)}


def agrees(estimate, exact):
    assert np.shape(estimate.mean) == np.shape(exact)
    assert np.all(np.isfinite(estimate.standard_error))
    assert np.all(np.abs(estimate.mean - exact) <= 5 * estimate.standard_error + 1e-9)


def known(size):
    _, df, sigma, mean = design(size).values()
    gap, eye, steps = df - size, np.eye(size), np.arange(size)
    inverse, log_det = np.linalg.inv(sigma), np.linalg.slogdet(sigma)[1]
    return [
        (S, df * sigma),
        (S.I, inverse / (gap - 1)),
        (S * S, df * (df + 1) * sigma @ sigma + df * np.trace(sigma) * sigma),
        (S.I * y, (inverse @ mean)[:, None] / (gap - 1)),
        (y * y.T, sigma + np.outer(mean, mean)),
        (y.T * S.I * y, (size + mean @ inverse @ mean) / (gap - 1)),
        (sp.trace(W**-2), size * (df - 1) / (gap * (gap - 1) * (gap - 3))),
        (z.T * W**-2 * z / (z.T * W.I * z)[0] ** 2 * (z.T * z)[0], (df - 1) / gap),
        (sp.log(sp.det(S)), log_det + (special.digamma((df - steps) / 2) + np.log(2)).sum()),
        (sp.det(W) / sp.det(W + V), np.prod((df - steps) / (df + 7 - steps))),
        ((W + V).I, eye / (gap + 6)),
        (sp.trace((W + z * z.T).I * W), size * df / (df + 1)),
        (z.T * (W + V).I * z, size / (gap + 6)),
        ((z.T * W.I * z)[0] < 0.4, stats.f.cdf(0.4 * (gap + 1) / size, size, gap + 1)),
        (z[0] / sp.sqrt(W[1, 1] / n) > 1, stats.t.sf(1, df)),
        (1 / W.I[0, 0], gap + 1),
        (S[:2, 1:3], df * sigma[:2, 1:3]),
        (S[:2, :2].I, np.linalg.inv(sigma[:2, :2]) / (df - 3)),
        (sp.HadamardProduct(W, W), df + (df**2 + df) * eye),
        (sp.Sum(W[i, j] ** 2, (j, 0, i), (i, 0, 2)), 3 * df * (df + 2) + 3 * df),
        (sp.Sum(y[i], (i, 0, m - 1)), mean.sum()),
        (
            sp.trace(sp.HadamardProduct(W**sp.S.Half * V * W**sp.S.Half, sp.Identity(m))),
            7 * df * size,
        ),
        (V, 7 * eye),
        (Phi(z[0] + 1), stats.norm.cdf(0.5**0.5)),
        (sp.Matrix([[phi(z[0]), abs(z[1]), 2]]), [[0.5 / np.pi**0.5, (2 / np.pi) ** 0.5, 2]]),
        (sp.Max(z[0], z[1]), np.pi**-0.5),
        (sp.Piecewise((sp.sqrt(z[0]) ** 3 * sp.sqrt(abs(z[0])), z[0] > 0), (0, True)), 0.5),
        (sp.Heaviside(z[0] - 1), stats.norm.sf(1)),
        ((z[0] > 0) & (sp.log(z[0]) < 0) | ~(z[1] < 40), stats.norm.cdf(1) - 0.5),
        (sp.sqrt(z.T * z), stats.chi.mean(size)),
    ]


@pytest.mark.parametrize("size", [3, 12, 21])
@pytest.mark.parametrize("case", range(len(known(3))))
def test_known_values(size, case):
    x, exact = known(size)[case]
    agrees(monte_carlo(x, design(size), runs=4000, seed=case), exact)
