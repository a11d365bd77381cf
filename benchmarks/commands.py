"""Imports and commands, from a cold start

Each runs in a new process, so its time includes Python's own start. `assess` fits six rules, each
with leave-one-out.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator

import numpy as np

from benchmarks.timing import Row, best_time

_PLAN = ["plan", "--effect-size", "2", "--sites", "4", "--correlation", "0.5"]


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
    special, algebra = (_seconds("-c", f"import {name}") for name in ("scipy.special", "sympy"))
    ours = _seconds("-c", "import bcs_evaluators")
    yield Row("`import bcs_evaluators`", ours, "import scipy.special", special, 1 / 1.5)
    with tempfile.TemporaryDirectory() as folder:
        commands: list[tuple] = [
            (["--help"], "python alone", _seconds("-c", "pass"), None),
            (["show", "C4"], "import sympy", algebra, None),
            (["verify", "schervish/C4"], "import sympy", algebra, None),
            (["verify"], "budget", 30, 1),
            (["regenerate", "--out", folder], "budget", 60, 1),
            (["validate"], "", None, None),
            (
                [*_PLAN, "--variables", "10", "--target", "0.2"],
                "import scipy.special",
                special,
                None,
            ),
            (
                [*_PLAN, "--variables", "5000", "--target", "0.2"],
                "import scipy.special",
                special,
                None,
            ),
            ([*_PLAN, "--variables", "5000", "--sizes", "2502,2502"], "", None, None),
        ]
        learn = _seconds("-c", "import pandas, sklearn.discriminant_analysis")
        for rows in (100, 10**6):
            arguments = ["assess", _visits(folder, rows), "--label", "y", "--subject", "id"]
            commands.append(([*arguments, "--site", "t"], "import pandas, sklearn", learn, None))
        for arguments, *peer in commands:
            task = " ".join(arguments).replace(folder, "DIR")
            yield Row(f"`{task}`", _seconds("-m", "bcs_symbolic", *arguments), *peer)
