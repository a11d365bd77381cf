"""`python -m benchmarks [NAME ...]` prints the benchmark tables as Markdown."""

import os
import pkgutil
import platform
import sys
from importlib import import_module
from importlib.metadata import version

import benchmarks
from benchmarks.timing import Row

_INTRODUCTION = """# Benchmarks

`python -m benchmarks > docs/benchmarks.md` writes this page in about six minutes, and
`python -m benchmarks two_level` prints one table. Each time is the best of several calls, taken
beside its peer in the same run. A ratio of 1/4 means that ours takes four times as long. The
machine has {cores} cores ({processor}), with NumPy {numpy}, SciPy {scipy} and SymPy {sympy}.
"""


def _seconds(value: float) -> str:
    scale, unit = next(pair for pair in [(1, "s"), (1e-3, "ms"), (0, "µs")] if value >= pair[0])
    return f"{float(f'{value / (scale or 1e-6):.3g}'):g} {unit}"


def _ratio(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}" if value >= 1 else f"1/{float(f'{1 / value:.3g}'):,g}"


def _line(row: Row) -> str:
    peer = ratio = target = ""
    if row.peer is not None:
        peer, ratio = f"{row.peer_name}: {_seconds(row.peer)}", _ratio(row.peer / row.ours)
        if row.target is not None:
            target = _ratio(row.target) + ("" if row.peer / row.ours >= row.target else " (unmet)")
    task = f"{row.task} ({row.note})" if row.note else row.task
    return f"| {task} | {_seconds(row.ours)} | {peer} | {ratio} | {target} |"


def main() -> None:
    names = sys.argv[1:]
    if not names:
        versions = {name: version(name) for name in ("numpy", "scipy", "sympy")}
        print(_INTRODUCTION.format(cores=os.cpu_count(), processor=platform.machine(), **versions))
    found = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    for name in names or [name for name in found if name not in ("__main__", "timing")]:
        module = import_module(f"benchmarks.{name}")
        print(f"## {module.__doc__}\n")
        print("| Task | Ours | Peer or floor | Peer / ours | Target |\n|---|---|---|---|---|")
        for row in module.run():
            print(_line(row), flush=True)
        print()


main()
