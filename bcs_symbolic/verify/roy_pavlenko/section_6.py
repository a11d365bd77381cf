"""Section 6: the errors of the trained rule."""

from bcs_symbolic.theory.two_level import series
from bcs_symbolic.verify.catalogue import Reference, tests

from .reading import in_design


@tests("roy-pavlenko/theorem-2")
def _theorem_2() -> Reference:
    return Reference(series.epmc(1), reading=in_design, shown_as="series")
