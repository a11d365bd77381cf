"""Imports and commands, from a cold start

Each runs in a new process, so its time includes Python's own start.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator

from benchmarks.timing import Row, best_time


def _seconds(*arguments: str) -> float:
    command = [sys.executable, *arguments]
    return best_time(lambda: subprocess.run(command, check=True, capture_output=True))


def run() -> Iterator[Row]:
    special, algebra = (_seconds("-c", f"import {name}") for name in ("scipy.special", "sympy"))
    ours = _seconds("-c", "import bcs_evaluators")
    yield Row("`import bcs_evaluators`", ours, "import scipy.special", special, 1 / 1.5)
    with tempfile.TemporaryDirectory() as folder:
        commands = [
            (["--help"], "python alone", _seconds("-c", "pass"), None),
            (["show", "C4"], "import sympy", algebra, None),
            (["verify", "schervish/C4"], "import sympy", algebra, None),
            (["verify"], "budget", 30, 1),
            (["regenerate", "--out", folder], "budget", 60, 1),
            (["validate"], "", None, None),
        ]
        for arguments, *peer in commands:
            task = " ".join(arguments).replace(folder, "DIR")
            yield Row(f"`{task}`", _seconds("-m", "bcs_symbolic", *arguments), *peer)
