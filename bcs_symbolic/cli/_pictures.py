"""Figures as bytes, so that a drawing that fails has touched no file."""

from io import BytesIO
from pathlib import Path
from typing import Any


def picture(figure: Any, path: Path) -> bytes:
    """A Matplotlib figure in the format that the path's suffix names."""
    figure.savefig(buffer := BytesIO(), format=path.suffix[1:].lower())
    return buffer.getvalue()
