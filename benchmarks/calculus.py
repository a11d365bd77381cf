"""The Wishart calculus

Each moment is computed in a new process, after the imports, with symbolic dimension, degrees of
freedom and scale. The note gives the growth of the process's peak memory. R's `wishmom` 1.1.0 and
`wishartmoments` 0.0.3 are not run: their times were taken separately on the same kind of machine.
`wishmom` works in doubles, which are inexact from order 11; that is how it wins on E W^-k, where we
carry exact polynomials and return a SymPy expression.
"""

import subprocess
import sys
from collections.abc import Iterator

from benchmarks.timing import Row

_SCRIPT = """
import resource, time
import sympy as sp
from sympy import Trace as tr
from bcs_symbolic import Normal, Wishart, expectation

m, df = sp.symbols("m df", positive=True)
Sigma, *A = (sp.MatrixSymbol(name, m, m) for name in ["Sigma", *"ABCDEFG"])
X = Wishart("W", df=df, scale=Sigma) ** -1
z = Normal("z", mean=sp.MatrixSymbol("mu", m, 1), cov=Sigma)
word = lambda k: sp.MatMul(*(factor for a in A[:k] for factor in (X, a)))
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
before, start = peak(), time.perf_counter()
expectation({})
print(time.perf_counter() - start, peak() - before)
"""
_PEERS = {
    "tr(X)**16": ("wishmom", 1.1, 2),
    "tr(X)**18": ("wishmom", 5.6, 2),
    "X**6": ("wishartmoments", 4.6, 2),
    "X**8": ("wishmom", 0.007, 2),
    "X**12": ("wishmom", 0.17, 2),
    "word(6)": ("budget", 2, 1),
}


def run() -> Iterator[Row]:
    families = {
        "tr(X)**{}": ("E (tr W⁻¹)^{}", [4, 8, 12, 16, 18, 24]),
        "X**{}": ("E W^-{}", [6, 8, 12, 14]),
        "word({})": ("E of a word with {} W⁻¹ and distinct constants", [4, 5, 6, 7]),
        "(z.T * X * z)**{}": ("E (z′W⁻¹z)^{}", [4, 8, 12]),
    }
    for code, (task, orders) in families.items():
        for order in orders:
            script = _SCRIPT.format(code.format(order))
            seconds, memory = map(
                float, subprocess.check_output([sys.executable, "-c", script]).split()
            )
            peer = _PEERS.get(code.format(order), ("", None, None))
            yield Row(task.format(order), seconds, *peer, note=f"{memory:.0f} MB")
