"""The cheapest mix of subjects and sites."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from math import lcm
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bcs_symbolic.applied.planning.design import Design, HasDesign, checked_design
from bcs_symbolic.applied.planning.goal import Goal
from bcs_symbolic.applied.planning.sizing import UnreachableTargetError, smallest_design
from bcs_symbolic.applied.planning.work import working
from bcs_symbolic.runtime.engine.arguments import finite_array, finite_number, whole_number

MOST_SITES = 500  # each number of sites costs a search for the sample size
_FINEST = 10**6  # parts of the smallest class, in an allocation


class Option(NamedTuple):
    design: Design
    cost: float


@dataclass(frozen=True)
class Mix:
    """The cheapest design, and in `options` the smallest at each number of sites that has one."""

    design: Design
    cost: float
    options: tuple[Option, ...]


def cheapest_mix(
    pilot: Design | HasDesign | None = None,
    *,
    means: ArrayLike | None = None,
    sigma0: ArrayLike | None = None,
    sigma1: ArrayLike | None = None,
    target: ArrayLike,
    subject_cost: float,
    site_cost: float,
    max_sites: int,
    allocation: ArrayLike | None = None,
    priors: ArrayLike | None = None,
    rule: str = "free",
    assurance: float | None = None,
    n_jobs: int | None = None,
) -> Mix:
    """The cheapest study, with 1 to `max_sites` sites, that meets `target` as in `sample_size`.

    The population is a `pilot`'s, or has `means` (classes, variables) that hold at every site. A
    subject costs `subject_cost`, plus `site_cost` for each site. `allocation` is the ratio of the
    class sizes: the pilot's by default, or else equal.
    """
    sites = range(1, whole_number("max_sites", max_sites, most=MOST_SITES) + 1)
    if pilot is not None and all(x is None for x in (means, sigma0, sigma1, priors)):
        design = checked_design(pilot)
        if allocation is not None:
            design = design.with_sizes(
                valid_sizes(allocation, design.n_classes, design.n_variables)
            )
        designs = [design.with_sites(u) for u in sites]
    elif pilot is not None or means is None or sigma0 is None or sigma1 is None:
        raise ValueError("give a pilot, which has its own priors, or else means, sigma0 and sigma1")
    else:
        centres = finite_array("means", means, 2)
        k, m = centres.shape
        designs = [
            Design.from_population(
                means=np.broadcast_to(centres[:, None], (k, u, m)),
                sigma0=sigma0,
                sigma1=sigma1,
                sizes=valid_sizes(allocation, k, m),
                priors=priors,
            )
            for u in sites
        ]
    goal = Goal.read(target, assurance, designs[0].n_classes)
    return cheapest(designs, goal, rule, subject_cost, site_cost, n_jobs)


def valid_sizes(allocation: ArrayLike | None, k: int, m: int) -> list[int]:
    """Sizes in this ratio that are enough for m variables."""
    shares = np.ones(k) if allocation is None else finite_array("allocation", allocation, 1)
    if len(shares) != k:
        raise ValueError(f"allocation must have one entry for each of the {k} classes")
    if shares.min() <= 0:
        raise ValueError(f"allocation must be positive numbers, got {shares.tolist()}")
    ratios = [(Fraction(x) / Fraction(shares.min())).limit_denominator(_FINEST) for x in shares]
    smallest = min(lcm(*(ratio.denominator for ratio in ratios)), _FINEST)
    return [(m + 1) * round(smallest * ratio) for ratio in ratios]


def cheapest(
    designs: Iterable[Design],
    goal: Goal,
    rule: str,
    subject_cost: float,
    site_cost: float,
    n_jobs: int | None,
) -> Mix:
    """The best of `designs`, each resized to meet the goal. A tie goes to the earlier one."""
    per_subject = finite_number("subject_cost", subject_cost, least=0)
    per_site = finite_number("site_cost", site_cost, least=0)
    if per_subject + per_site == 0:
        raise ValueError("subject_cost and site_cost must not both be zero")
    options, refusal = [], ""
    with working(n_jobs) as work:
        for design in designs:
            try:
                sized = smallest_design(design, goal, rule, work)
            except UnreachableTargetError as error:
                refusal = f"even with {design.n_sites} sites, {error}"
            else:
                cost = sum(sized.sizes) * (per_subject + per_site * sized.n_sites)
                options.append(Option(sized, cost))
    if not options:
        raise UnreachableTargetError(refusal)
    return Mix(*min(options, key=lambda option: option.cost), tuple(options))
