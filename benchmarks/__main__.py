"""`python -m benchmarks [NAME ...]` prints the benchmark tables as Markdown."""

import os
import platform
import sys
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec

from benchmarks.timing import Row

_TABLES = ["two_level", "multiclass", "calculus", "simulation", "applied", "commands"]
_INTRODUCTION = """# Benchmarks

`python -m benchmarks > docs/benchmarks.md` writes this page, and `python -m benchmarks calculus`
one table. Each time is the best of several calls, beside the fastest of its peers in the same run.
A peer that is not installed is skipped. A ratio of 1/4 means that we take four times as long. The
machine has {cores} cores ({processor}), with {versions}.
"""


def _seconds(value: float) -> str:
    scale, unit = next(pair for pair in [(1, "s"), (1e-3, "ms"), (0, "µs")] if value >= pair[0])
    return f"{float(f'{value / (scale or 1e-6):.2g}'):,g} {unit}"


def _ratio(value: float) -> str:
    rounded = float(f"{max(value, 1 / value):.2g}")
    return f"{'1/' if value < 1 < rounded else ''}{rounded:,g}"


def _line(row: Row) -> str:
    peer = ratio = ""
    if row.peers:
        name = min(row.peers, key=row.peers.__getitem__)
        peer, ratio = f"{name}: {_seconds(row.peers[name])}", _ratio(row.peers[name] / row.ours)
    return f"| {row.task} | {_seconds(row.ours)} | {peer} | {ratio} |"


def main() -> None:
    if not sys.argv[1:]:
        present = filter(find_spec, ["numpy", "scipy", "sympy", "llvmlite", "numba", "jax"])
        versions = ", ".join(f"{name} {version(name)}" for name in present)
        machine = {"cores": os.cpu_count(), "processor": platform.machine(), "versions": versions}
        print(_INTRODUCTION.format(**machine))
    for name in sys.argv[1:] or _TABLES:
        module = import_module(f"benchmarks.{name}")
        print(f"## {module.__doc__}\n| Task | Ours | Peer | Peer / ours |\n|---|---|---|---|")
        for row in module.run():
            print(_line(row), flush=True)
        print()


main()
