"""Render every generated file in memory, then compare it with a folder or write it there."""

from collections.abc import Callable
from importlib import import_module

from .files import default_folder, differences, kept, write

__all__ = ["default_folder", "differences", "kept", "render", "write"]

# Each of these modules has `outputs()`, which returns {path: text}.
_SOURCES = ["package", "two_level", "multiclass", "distances", "published", "latex", "errata"]


def render(announce: Callable[[str], None] = lambda source: None) -> dict[str, str]:
    """Run the derivations, and return the text of each generated file by its relative path."""
    files: dict[str, str] = {}
    for source in _SOURCES:
        announce(source)
        files |= import_module(f"{__name__}.{source}").outputs()
    return dict(sorted(files.items()))
