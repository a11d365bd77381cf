"""Render every generated file in memory, then compare it with a folder or write it there."""

import warnings
from collections.abc import Callable
from importlib import import_module

from joblib import Parallel, cpu_count, delayed

from .files import default_folder, differences, kept, write

__all__ = ["default_folder", "differences", "kept", "render", "write"]

# Each of these modules has `outputs()`, which returns {path: text}.
_SOURCES = ["package", "two_level", "multiclass", "distances", "published", "latex"]


def _outputs(source: str) -> dict[str, str]:
    return import_module(f"{__name__}.{source}").outputs()


def render(announce: Callable[[str], None] = lambda source: None) -> dict[str, str]:
    """Run the derivations, and return the text of each generated file by its relative path."""
    # The errata take as long as all the rest, so they go to a second core if there is one.
    beside = Parallel(min(2, cpu_count()), return_as="generator")([delayed(_outputs)("errata")])
    files: dict[str, str] = {}
    try:
        for source in _SOURCES:
            announce(source)
            files |= _outputs(source)
        announce("errata")
        (errata,) = beside
    finally:
        with warnings.catch_warnings(action="ignore"):  # that a failure has cancelled them
            beside.close()
    return dict(sorted((files | errata).items()))
