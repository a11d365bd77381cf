"""Monte Carlo simulators that share no algebra with the derivations."""

from bcs_symbolic.simulate.estimate import Estimate
from bcs_symbolic.simulate.estimators import ErrorRow, EstimatorStudy, estimator_study
from bcs_symbolic.simulate.many_classes import (
    TrainedRules,
    actual_errors,
    class_errors,
    trained_rules,
)
from bcs_symbolic.simulate.raw import ScoreMoments, raw_error, raw_moments
from bcs_symbolic.simulate.two_class import exact_error

__all__ = [
    "ErrorRow",
    "Estimate",
    "EstimatorStudy",
    "ScoreMoments",
    "TrainedRules",
    "actual_errors",
    "class_errors",
    "estimator_study",
    "exact_error",
    "raw_error",
    "raw_moments",
    "trained_rules",
]
