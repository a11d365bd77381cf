"""bcs_evaluators._distances: the moments that de-bias a sample's distances."""

from bcs_symbolic.notation.two_level import m, r
from bcs_symbolic.numeric.source import Kernel, module
from bcs_symbolic.theory import distances


def outputs() -> dict[str, str]:
    inputs = [m, r, distances.df]
    kernels = [
        Kernel(
            "gram_mean",
            "The inflation, and the noise on the diagonal. Needs df > m + 1.",
            inputs,
            tuple(distances.mean()),
        ),
        Kernel(
            "gram_covariance",
            "The weights signal, noise, chained and paired. Needs df > m + 3.",
            inputs,
            tuple(distances.covariance_weights()),
        ),
    ]
    doc = """The moments of the estimated inner products of class means, in a block of m variables
    and r columns whose covariance has df degrees of freedom."""
    imports = ["from ._runtime.engine.functions import Functions, Real"]
    return {"bcs_evaluators/_distances.py": module(distances.__name__, doc, imports, kernels)}
