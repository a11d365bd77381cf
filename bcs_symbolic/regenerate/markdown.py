"""The pieces of a Markdown report."""

import re
from collections.abc import Iterable, Sequence


def prose(words: str) -> str:
    return re.sub(r"([*_<|\[\]])", r"\\\1", words)


def inline(formula: str) -> str:
    """The backticks keep Markdown from reading the formula's own marks."""
    return f"$`{formula}`$"


def with_formulas(words: str) -> str:
    """Prose with LaTeX between dollar signs."""
    return "".join(inline(x) if i % 2 else prose(x) for i, x in enumerate(words.split("$")))


def display(formula: str) -> str:
    return f"```math\n{formula}\n```"


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
