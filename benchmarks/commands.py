"""Imports and commands

Each runs in a new process. Nothing else does these jobs, so the peer is the least that they import.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator

import numpy as np

from benchmarks.timing import Row, best_time

_PLAN = ["plan", "--effect-size", "2", "--sites", "4", "--correlation", "0.5", "--target", "0.2"]


def _seconds(*arguments: str) -> float:
    command = [sys.executable, *arguments]
    return best_time(lambda: subprocess.run(command, check=True, capture_output=True))


def _visits(folder: str, rows: int) -> str:
    """A long file of two classes, with five variables at four sites."""
    row = np.arange(rows)
    values = np.random.default_rng(0).normal(size=(rows, 5)) + (row // 4 % 2)[:, None] / 3
    path = f"{folder}/{rows}_rows.csv"
    table = np.column_stack([row // 4, row % 4, row // 4 % 2, values])
    np.savetxt(path, table, "%.7g", ",", header="id,t,y,a,b,c,d,e", comments="")
    return path


def run() -> Iterator[Row]:
    special, algebra, learn = (
        {f"`import {names}`": _seconds("-c", f"import {names}")}
        for names in ("scipy.special", "sympy", "pandas, sklearn")
    )
    statement = "from bcs_evaluators import two_level"
    yield Row(f"`{statement}`", _seconds("-c", statement), special)
    with tempfile.TemporaryDirectory() as folder:
        commands = {
            "`regenerate`": (["regenerate", "--out", folder], {}),
            "`verify`": (["verify"], {}),
            "`show C4`": (["show", "C4"], algebra),
            "`plan` for a target, m = 5,000": ([*_PLAN, "--variables", "5000"], special),
        }
        for rows in (100, 10**6):
            words = ["--label", "y", "--subject", "id", "--site", "t"]
            commands[f"`assess`, {rows:,} rows"] = ["assess", _visits(folder, rows), *words], learn
        for task, (arguments, peer) in commands.items():
            yield Row(task, _seconds("-m", "bcs_symbolic", *arguments), peer)
