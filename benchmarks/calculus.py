"""The Wishart calculus

Each moment is exact, and is computed in a new process, after the imports. R's `wishmom` 1.1.0 works
in doubles, which are inexact from order 11. Its times alone are not from this run: they were taken
on a machine of the same kind. It has no words with constant matrices and no Gaussian forms.
"""

import subprocess
import sys
from collections.abc import Iterator

from benchmarks.timing import Row

_SCRIPT = """
import time
import sympy as sp
from bcs_symbolic import Normal, Wishart, expectation

m, df = sp.symbols("m df", positive=True)
Sigma, *A = (sp.MatrixSymbol(name, m, m) for name in ["Sigma", *"ABCDEF"])
X = Wishart("W", df=df, scale=Sigma) ** -1
Y = Wishart("W", df=60, scale=sp.Matrix([[4, 1, 0], [1, 3, 1], [0, 1, 2]])) ** -1
z = Normal("z", mean=sp.MatrixSymbol("mu", m, 1), cov=Sigma)
start = time.perf_counter()
expectation({})
print(time.perf_counter() - start)
"""
# Each task's code, and wishmom's seconds.
_MOMENTS = {
    "E (tr W⁻¹)^18": ("sp.Trace(X)**18", 5.6),
    "E W^-8": ("X**8", 0.007),
    "E W^-12": ("X**12", 0.17),
    "E W^-12, at df 60 and a 3 × 3 scale": ("Y**12", None),
    "E (z′W⁻¹z)^12": ("(z.T * X * z)**12", None),
    "E of a word with six W⁻¹ and six constants": ("sp.prod(X * a for a in A)", None),
}


def run() -> Iterator[Row]:
    for task, (code, peer) in _MOMENTS.items():
        command = [sys.executable, "-c", _SCRIPT.format(code)]
        seconds = min(float(subprocess.check_output(command)) for _ in range(3))
        yield Row(task, seconds, {"wishmom": peer} if peer else {})
