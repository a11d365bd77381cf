"""The population that `plan` works on: described by options, or read from a pilot's file."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import click
import numpy as np
from click import UsageError
from click.core import ParameterSource

from bcs_symbolic.applied.planning import Design, Study, costs
from bcs_symbolic.cli import _reading

_DESCRIPTION = {"effect_size", "correlation", "varying", "classes", "ordered"}
_LISTS = ("sizes", "allocation", "priors", "class_target")


class Described:
    notes: Sequence[str] = ()

    def __init__(self, options: dict[str, Any]) -> None:
        for_files = _reading.option_names() - {"variables", "n_sites"} | {"study_sites"}
        _refuse(for_files, "goes with --pilot")
        if not options["variables"] or options["effect_size"] is None:
            raise UsageError("give --variables and --effect-size, or a --pilot")
        count = ",".join(options["variables"])
        if not count.isdecimal() or not int(count):
            raise UsageError(f"without --pilot, --variables is a count from 1, not {count!r}")
        costed = None not in (options["subject_cost"], options["site_cost"])
        self.n_sites = options["n_sites"] or 1
        if costed:
            _refuse({"n_sites"}, "is what the costs choose: give it or --site-cost, not both")
        if options["correlation"] is None and (costed or options["site_map"] or self.n_sites > 1):
            raise UsageError("give the --correlation between sites; 0 means independent")
        lengths = [len(options[name]) for name in _LISTS if len(options[name] or ()) > 1]
        self.n_classes = options["classes"] or next(iter(lengths), 2)
        self._study = Study(
            n_variables=int(count),
            effect_size=options["effect_size"],
            n_classes=self.n_classes,
            correlation=options["correlation"] or 0.0,
            varying=options["varying"] or 0.0,
            ordered=options["ordered"],
            priors=_priors(options),
        )
        self.classes = [str(number + 1) for number in range(self.n_classes)]

    def sizes(self, allocation: list[float] | None) -> Sequence[int]:
        return costs.valid_sizes(allocation, self.n_classes, self._study.n_variables)

    def design(self, n_sites: int, sizes: Sequence[float]) -> Design:
        return self._study.design(n_sites=n_sites, sizes=sizes)

    def site_range(self, most: int) -> range:
        # A negative correlation caps the sites; the first is kept so that its fault is reported.
        least = self._study.least_sites
        allowed = sum(map(self._study.allows, range(least, most + 1)))
        return range(min(least, most), least + max(allowed, 1))


class Piloted:
    def __init__(self, options: dict[str, Any]) -> None:
        from bcs_symbolic.applied.data import from_pilot
        from bcs_symbolic.applied.data.comparison import check_classes
        from bcs_symbolic.applied.data.covariance import SingularError

        _refuse(_DESCRIPTION, "describes a population: give it or --pilot, not both")
        if options["site_cost"] is not None:
            _refuse({"study_sites"}, "is what the costs choose: give it or --site-cost, not both")
        _reading.check_layout(options)
        for path in filter(None, (options["learning_curve"], options["site_map"])):
            if path.exists() and path.samefile(options["pilot"]):
                raise UsageError(f"writing {path} would overwrite the pilot")
        self._means, said = "constant" if options["rule"] == "constant" else "free", ()
        try:
            # Only an average does without some of a subject's values.
            uneven = self._means == "constant" and not options["drop_incomplete"]
            self._data = data = _reading.read(options["pilot"], options, uneven)
            said, self._X = data.notes, data.averages if data.unequal else data.X
            check_classes(data)
            self.classes = np.unique(data.labels).tolist()
            for name in "sizes", "allocation", "priors":
                if options[name] and len(options[name]) != len(self.classes):
                    k = len(self.classes)
                    raise ValueError(f"--{name} needs a number for each of the {k} classes")
            pilot = from_pilot(self._X, data.labels, means=self._means, priors=_priors(options))
        except ValueError as error:  # what was left out may be the cause
            if isinstance(error, SingularError):
                error.names = data.variables
            raise ValueError(_reading.as_options("\n".join([str(error), *said]))) from error
        self._design = pilot.design
        self.n_classes, self.n_sites = len(self.classes), options["study_sites"] or self._X.shape[1]

    @property
    def notes(self) -> Sequence[str]:
        return [*self._data.notes, *filter(None, [self._contradiction])]

    @cached_property
    def _contradiction(self) -> str | None:
        from bcs_symbolic.applied.data.pilots import contradiction

        return contradiction(self._X, self._data.labels, self._design, self._means)

    def sizes(self, allocation: list[float] | None) -> Sequence[int]:
        if allocation is None:
            return self._design.sizes
        return costs.valid_sizes(allocation, self.n_classes, self._design.n_variables)

    def design(self, n_sites: int, sizes: Sequence[float]) -> Design:
        return self._design.with_sites(n_sites).with_sizes(sizes)

    def site_range(self, most: int) -> range:
        return range(1, most + 1)

    def summary(self) -> dict[str, Any]:
        return {
            "sizes": self._design.sizes,
            "n_sites": self._X.shape[1],
            "sites": self._data.sites,
            "variables": self._data.variables,
            "notes": self._data.notes,
            "contradiction": self._contradiction,
        }


def _priors(options: dict[str, Any]) -> Any:
    priors = options["priors"]
    if priors and not all(0 < prior < np.inf for prior in priors):
        raise UsageError("--priors must be positive numbers")
    return priors and np.divide(priors, sum(priors))


def _refuse(names: set[str], reason: str) -> None:
    context = click.get_current_context()
    for parameter in context.command.params:
        name = parameter.name or ""
        if name in names and context.get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise UsageError(f"{parameter.opts[0]} {reason}")
