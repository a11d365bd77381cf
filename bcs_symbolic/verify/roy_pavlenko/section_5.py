"""Section 5: the stochastic expansions of U and V."""

from bcs_symbolic.theory.two_level.moments import block_cumulant
from bcs_symbolic.theory.two_level.score import delta, given_training
from bcs_symbolic.verify.catalogue import Reference, tests

from .reading import in_design


@tests("roy-pavlenko/5.19")
def _signal_term() -> Reference:
    (term,) = (c * form for form, c in given_training().mean.items() if form.count(delta) == 2)
    return Reference(block_cumulant(term).total, reading=in_design)
