"""The look of the commands' tables of figures."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Column, Table


def table(headers: Iterable[str], rows: Iterable[Sequence[str]]) -> Table:
    """A narrow terminal folds a figure rather than cutting it short."""
    columns = (Column(header, justify="right", overflow="fold") for header in headers)
    result = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        result.add_row(*row)
    return result
