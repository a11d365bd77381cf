"""Plan a study: the expected error of a design, and the sizes that meet a target."""

from bcs_symbolic.applied.planning.design import Design

__all__ = ["Design"]
