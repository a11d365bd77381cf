"""What a validation study takes and returns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Settings:
    """`track` wraps a study's list of jobs, and may show progress as they are taken."""

    seed: int = 0
    designs: int = 300  # of each kind in a random sweep
    track: Callable[[Sequence], Iterable] = iter


@dataclass(frozen=True)
class Report:
    """A table for the screen, the figures behind it, and whether our evaluators kept their word."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    summary: str
    passed: bool
    records: Sequence[dict[str, Any]]  # one for each design, with plain numbers
