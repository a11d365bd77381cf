"""The options of `plan`: which go together, and the answer to them."""

from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from click import UsageError

from bcs_symbolic.applied import planning
from bcs_symbolic.applied.planning import Design, costs, plots
from bcs_symbolic.applied.planning.goal import Goal
from bcs_symbolic.applied.planning.sizing import UnreachableTargetError
from bcs_symbolic.cli._pictures import picture
from bcs_symbolic.cli._plan_source import Described, Piloted
from bcs_symbolic.disk import replace_files

_MAX_SITES = 10
_MAP_ROWS = 16
_RANGE = 0.8


@dataclass(frozen=True)
class Request:
    source: Described | Piloted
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

    @classmethod
    def read(cls, options: dict[str, Any]) -> "Request":
        source = Piloted(options) if options["pilot"] else Described(options)
        return cls(source, *(options[field.name] for field in fields(cls)[1:]))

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
        for pair in [*clashes, ("target", "class_target")]:
            if given.issuperset(pair):
                raise UsageError("give --{} or --{}, not both".format(*pair).replace("_", "-"))
        if len(given & {"subject_cost", "site_cost"}) == 1:
            raise UsageError("give both --subject-cost and --site-cost")
        compares_sites = given & {"site_cost", "site_map"}
        if self.max_sites and not compares_sites:
            raise UsageError("--max-sites goes with the costs or with --site-map")
        if self.learning_curve and self.learning_curve == self.site_map:
            raise UsageError("--learning-curve and --site-map need different files")

    @property
    def _limits(self) -> Any:
        if self.class_target and len(self.class_target) == 1:
            return self.class_target * self.source.n_classes
        return self.class_target or self.target

    @property
    def _how(self) -> dict[str, Any]:
        return {"rule": self.rule, "n_jobs": self.jobs}

    @property
    def _site_range(self) -> range:
        most = self.max_sites or max(_MAX_SITES, self.source.n_sites)
        if most > costs.MOST_SITES:
            raise UsageError(
                f"at most {costs.MOST_SITES} numbers of sites can be compared, not {most}"
            )
        return self.source.site_range(most)

    def answer(self) -> tuple[Design, dict[str, Any]]:
        """The design to run, and the report on it."""
        k = self.source.n_classes
        sizes = self.sizes or self.source.sizes(self.allocation)
        options: tuple[costs.Option, ...] = ()
        if self.site_cost is not None and self.subject_cost is not None:
            designs = [self.source.design(u, sizes) for u in self._site_range]
            goal = Goal.read(self._limits, self.assurance, k)
            mix = costs.cheapest(
                designs, goal, self.rule, self.subject_cost, self.site_cost, self.jobs
            )
            design, options = mix.design, mix.options
        else:
            design = self.source.design(self.source.n_sites, sizes)
            if self.sizes is None:
                design = planning.sample_size(
                    design, target=self._limits, assurance=self.assurance, **self._how
                )
        return design, self._report(design) | _cost_report(design, options) | self._pilot(design)

    def _report(self, design: Design) -> dict[str, Any]:
        seen, chance = design.under(self.rule), None
        error = planning.expected_error(seen, n_jobs=self.jobs)
        if self._limits is not None and (self.sizes or self.assurance or design.is_estimated):
            chance = planning.target_chance(seen, target=self._limits, n_jobs=self.jobs).mean
        return {
            "rule": self.rule,
            "classes": self.source.classes,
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

    def _pilot(self, design: Design) -> dict[str, Any]:
        """The answer at each end of the pilot's range, the stronger signal first."""
        if not isinstance(self.source, Piloted):
            return {"pilot": None}
        ends = [design.under(self.rule).plausible(0.5 + side * _RANGE / 2) for side in (1, -1)]
        ranges = {
            "range_level": _RANGE,
            "overall_range": [planning.expected_error(end).overall for end in ends],
            "sizes_range": None if self.sizes else [self._sizes(end, design) for end in ends],
        }
        return {"pilot": self.source.summary() | ranges}

    def _sizes(self, end: Design, design: Design) -> tuple[int, ...] | None:
        """At the allocation that was asked for, which the design's sizes have rounded."""
        shares = self.source.sizes(self.allocation)
        ample = end.with_sizes(np.multiply(shares, -(-min(design.sizes) // min(shares)) + 1))
        with suppress(UnreachableTargetError):
            goal = {"target": self._limits, "assurance": self.assurance}
            return planning.sample_size(ample, **goal, n_jobs=self.jobs).sizes
        return None

    def save_plots(self, design: Design) -> None:
        pictures = {}
        if self.learning_curve:
            figure = plots.learning_curve(
                design, target=self._limits, classes=self.source.classes, **self._how
            )
            pictures[self.learning_curve] = picture(figure, self.learning_curve)
        if self.site_map:
            span = self._site_range
            rows = np.union1d(np.geomspace(span[0], span[-1], _MAP_ROWS).round(), design.n_sites)
            others = [self.source.design(u, design.sizes) for u in rows]
            figure = plots.site_map(design, others, target=self.target, **self._how)
            pictures[self.site_map] = picture(figure, self.site_map)
        replace_files(pictures)


def _cost_report(chosen: Design, options: tuple[costs.Option, ...]) -> dict[str, Any]:
    return {
        "cost": next((cost for design, cost in options if design is chosen), None),
        "options": [{"n_sites": d.n_sites, "sizes": d.sizes, "cost": cost} for d, cost in options],
    }
