"""Monte Carlo simulators that share no algebra with the derivations."""

from bcs_symbolic.simulate.estimate import Estimate
from bcs_symbolic.simulate.raw import ScoreMoments, raw_error, raw_moments
from bcs_symbolic.simulate.two_class import exact_error

__all__ = ["Estimate", "ScoreMoments", "exact_error", "raw_error", "raw_moments"]
