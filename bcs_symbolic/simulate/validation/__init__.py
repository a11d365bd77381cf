"""The generated evaluators against Monte Carlo."""

from collections.abc import Callable

from . import class_search, multiclass, two_level
from .report import Report, Settings

__all__ = ["STUDIES", "Report", "Settings"]

STUDIES: dict[str, Callable[[Settings], Report]] = {
    "roy-pavlenko": two_level.paper_designs,
    "schervish": multiclass.schervish_table,
    "k-class": multiclass.first_order,
    "two-class-sweep": two_level.random_designs,
    "k-class-sweep": class_search.search,
}
