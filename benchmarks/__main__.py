"""`python -m benchmarks [NAME ...]` prints the benchmark tables as Markdown."""

import pkgutil
import sys
from importlib import import_module

import benchmarks
from benchmarks.timing import Row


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
    found = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    for name in sys.argv[1:] or [name for name in found if name not in ("__main__", "timing")]:
        module = import_module(f"benchmarks.{name}")
        print(f"## {module.__doc__}\n")
        print("| Task | Ours | Peer or floor | Peer / ours | Target |\n|---|---|---|---|---|")
        for row in module.run():
            print(_line(row), flush=True)
        print()


main()
