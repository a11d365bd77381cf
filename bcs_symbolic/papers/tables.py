"""The papers' tables. Values keep the digits that were printed."""

import csv
from importlib import resources


def read_table(paper: str, name: str) -> list[dict[str, str]]:
    path = resources.files(f"{__package__}.{paper}") / f"{name}.csv"
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
