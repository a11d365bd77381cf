"""The smallest study that meets a target, and the chance that a study meets it."""

from numpy.typing import ArrayLike

from bcs_symbolic.applied.planning.allocation import first_step, sizes_at
from bcs_symbolic.applied.planning.assurance import Trials
from bcs_symbolic.applied.planning.design import Design, HasDesign, checked_design
from bcs_symbolic.applied.planning.goal import Goal
from bcs_symbolic.applied.planning.search import Search
from bcs_symbolic.applied.planning.work import Work, working
from bcs_symbolic.simulate import Estimate


class UnreachableTargetError(ValueError):
    """No sample size meets the target."""


def sample_size(
    design: Design | HasDesign,
    *,
    target: ArrayLike,
    rule: str = "free",
    assurance: float | None = None,
    n_jobs: int | None = None,
) -> Design:
    """The design with the smallest sizes, in the proportions of its own, that meet `target`.

    `target` is the overall error, or a list with each class's (1 leaves a class free). It limits
    the expected error or, with `assurance`, the error of at least that share of trained rules.
    For a pilot, or its design, `assurance` also covers the chance that its distances are off.
    The smallest class grows one subject at a time, and the others are rounded to the nearest.
    A target that no size meets raises ValueError, which gives the Bayes error.
    """
    design = checked_design(design)
    goal = Goal.read(target, assurance, design.n_classes)
    with working(n_jobs) as work:
        return smallest_design(design, goal, rule, work)


def smallest_design(design: Design, goal: Goal, rule: str, work: Work) -> Design:
    shares = design.sizes
    seen = design.under(rule, sizes_at(shares, first_step(shares, design.rule_dimension(rule))))
    risk = 1 - goal.assurance if goal.assurance and seen.is_estimated else None
    limit = seen.plausible(risk) if risk else seen
    # Single classes can do better than under the Bayes rule, but their weighted sum cannot.
    possible = (goal.limits * design.priors).sum() > limit.bayes_error
    if possible and (step := Search(seen, shares, goal, work).run()):
        return design.with_sizes(sizes_at(shares, step))
    errors = seen.bayes_per_class
    classes = ", ".join(f"{error:.4g}" for error in errors)
    if len(errors) > 8:
        classes = f"{min(errors):.4g} to {max(errors):.4g}"
    caveat = ""
    if seen.is_estimated:
        chance = risk or 0.9
        caveat = (
            f". That is the pilot's estimate; with chance {chance:.3g} it is above "
            f"{seen.plausible(chance).bayes_error:.4g} overall, and a larger pilot would tell more"
        )
    basis = " on subject means" if rule == "constant" else ""
    raise UnreachableTargetError(
        f"no sample size at this allocation gives {goal}: the Bayes error"
        f"{basis}, which the {rule} rule tends to, is "
        f"{seen.bayes_error:.4g} overall and {classes} by class{caveat}"
    )


def target_chance(
    design: Design | HasDesign, *, target: ArrayLike, rule: str = "free", n_jobs: int | None = None
) -> Estimate:
    """The chance that the rule trained in one study meets `target`, as in `sample_size`."""
    design = checked_design(design)
    goal = Goal.read(target, None, design.n_classes)
    with working(n_jobs) as work:
        return Trials(design.under(rule), goal, work).chance(design.sizes)
