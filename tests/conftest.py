import csv
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """Read a table of tests/data as a list of dicts of strings."""

    def read(name):
        with (Path(__file__).parent / "data" / f"{name}.csv").open() as file:
            return list(csv.DictReader(file))

    return read
