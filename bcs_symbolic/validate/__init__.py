"""The generated evaluators against Monte Carlo."""

from collections.abc import Callable

from . import two_level
from .report import Report, Settings

__all__ = ["STUDIES", "Report", "Settings"]

STUDIES: dict[str, Callable[[Settings], Report]] = {
    "roy-pavlenko": two_level.paper_designs,
    "two-class-sweep": two_level.random_designs,
}
