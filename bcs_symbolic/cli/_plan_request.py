"""The options of `plan`: which go together, and the answer to them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from click import UsageError

from bcs_symbolic.applied import planning
from bcs_symbolic.applied.planning import Design, Study, costs, plots
from bcs_symbolic.applied.planning.goal import Goal
from bcs_symbolic.cli._pictures import picture
from bcs_symbolic.disk import replace_files

_MAX_SITES = 10
_MAP_ROWS = 16


@dataclass(frozen=True)
class Request:
    variables: int
    sites: int | None
    effect_size: float
    correlation: float | None
    varying: float
    classes: int | None
    ordered: bool
    priors: list[float] | None
    rule: str
    sizes: list[float] | None
    allocation: list[float] | None
    target: float | None
    class_target: list[float] | None
    assurance: float | None
    subject_cost: float | None
    site_cost: float | None
    max_sites: int | None
    learning_curve: Path | None
    site_map: Path | None
    jobs: int | None

    def __post_init__(self) -> None:
        self._check_options()
        # Before the work, so that a long search does not end on a mistyped name.
        for path in filter(None, (self.learning_curve, self.site_map)):
            formats = plots.new_figure().canvas.get_supported_filetypes().keys() - {"pgf"}
            if path.suffix[1:].lower() not in formats:
                raise UsageError(f"{path} must end in a picture format such as .png, .pdf or .svg")
            if not path.parent.is_dir():
                raise UsageError(f"the folder {path.parent} does not exist")

    def _check_options(self) -> None:
        given = {name for name, value in vars(self).items() if value is not None}
        if not given & {"sizes", "target", "class_target"}:
            raise UsageError("give --sizes to assess a design, or --target to find its sizes")
        clashes = [("sizes", name) for name in ("allocation", "assurance", "site_cost")]
        for pair in [*clashes, ("target", "class_target"), ("sites", "site_cost")]:
            if given.issuperset(pair):
                raise UsageError("give --{} or --{}, not both".format(*pair).replace("_", "-"))
        if len(given & {"subject_cost", "site_cost"}) == 1:
            raise UsageError("give both --subject-cost and --site-cost")
        compares_sites = given & {"site_cost", "site_map"}
        if self.max_sites and not compares_sites:
            raise UsageError("--max-sites goes with the costs or with --site-map")
        if self.correlation is None and (compares_sites or (self.sites or 1) > 1):
            raise UsageError("give the --correlation between sites; 0 means independent")
        if self.learning_curve and self.learning_curve == self.site_map:
            raise UsageError("--learning-curve and --site-map need different files")
        if self.priors and not all(0 < prior < np.inf for prior in self.priors):
            raise UsageError("--priors must be positive numbers")

    @cached_property
    def _study(self) -> Study:
        lists = (self.sizes, self.allocation, self.priors, self.class_target)
        counts = [len(values) for values in lists if values and len(values) > 1]
        return Study(
            n_variables=self.variables,
            effect_size=self.effect_size,
            n_classes=self.classes or next(iter(counts), 2),
            correlation=self.correlation or 0.0,
            varying=self.varying,
            ordered=self.ordered,
            priors=self.priors and np.divide(self.priors, sum(self.priors)),
        )

    @property
    def _limits(self) -> Any:
        if self.class_target and len(self.class_target) == 1:
            return self.class_target * self._study.n_classes
        return self.class_target or self.target

    @property
    def _how(self) -> dict[str, Any]:
        return {"rule": self.rule, "n_jobs": self.jobs}

    @property
    def _site_range(self) -> range:
        most = self.max_sites or max(_MAX_SITES, self.sites or 1)
        if most > costs.MOST_SITES:
            raise UsageError(
                f"at most {costs.MOST_SITES} numbers of sites can be compared, not {most}"
            )
        # A negative correlation caps the sites; the first is kept so that its fault is reported.
        least = self._study.least_sites
        allowed = sum(map(self._study.allows, range(least, most + 1)))
        return range(min(least, most), least + max(allowed, 1))

    def answer(self) -> tuple[Design, dict[str, Any]]:
        """The design to run, and the report on it."""
        k = self._study.n_classes
        sizes = self.sizes or costs.valid_sizes(self.allocation, k, self.variables)
        options: tuple[costs.Option, ...] = ()
        if self.site_cost is not None and self.subject_cost is not None:
            designs = [self._study.design(n_sites=u, sizes=sizes) for u in self._site_range]
            goal = Goal.read(self._limits, self.assurance, k)
            mix = costs.cheapest(
                designs, goal, self.rule, self.subject_cost, self.site_cost, self.jobs
            )
            design, options = mix.design, mix.options
        else:
            design = self._study.design(n_sites=self.sites or 1, sizes=sizes)
            if self.sizes is None:
                design = planning.sample_size(
                    design, target=self._limits, assurance=self.assurance, **self._how
                )
        return design, self._report(design) | _cost_report(design, options)

    def _report(self, design: Design) -> dict[str, Any]:
        seen, chance = design.under(self.rule), None
        error = planning.expected_error(seen, n_jobs=self.jobs)
        if self._limits is not None and (self.sizes or self.assurance):
            chance = planning.target_chance(seen, target=self._limits, n_jobs=self.jobs).mean
        return {
            "rule": self.rule,
            "n_variables": design.n_variables,
            "n_sites": design.n_sites,
            "sizes": design.sizes,
            "priors": design.priors,
            "per_class": error.per_class.tolist(),
            "overall": error.overall,
            "auc": error.auc,
            "uncertainty": error.uncertainty,
            "method": error.method,
            "bayes_per_class": seen.bayes_per_class.tolist(),
            "bayes_error": seen.bayes_error,
            "target": self._limits,
            "assurance": self.assurance,
            "target_chance": chance,
        }

    def save_plots(self, design: Design) -> None:
        pictures = {}
        if self.learning_curve:
            figure = plots.learning_curve(design, target=self._limits, **self._how)
            pictures[self.learning_curve] = picture(figure, self.learning_curve)
        if self.site_map:
            span = self._site_range
            rows = np.union1d(np.geomspace(span[0], span[-1], _MAP_ROWS).round(), design.n_sites)
            others = [self._study.design(n_sites=u, sizes=design.sizes) for u in rows]
            figure = plots.site_map(design, others, target=self.target, **self._how)
            pictures[self.site_map] = picture(figure, self.site_map)
        replace_files(pictures)


def _cost_report(chosen: Design, options: tuple[costs.Option, ...]) -> dict[str, Any]:
    return {
        "cost": next((cost for design, cost in options if design is chosen), None),
        "options": [{"n_sites": d.n_sites, "sizes": d.sizes, "cost": cost} for d, cost in options],
    }
