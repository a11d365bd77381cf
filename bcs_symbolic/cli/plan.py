from pathlib import Path
from typing import Any

import click

from bcs_symbolic.cli._reading import INPUT, as_options, reading_options


class _Numbers(click.ParamType):
    name = "numbers"

    def convert(self, value: Any, param: Any, ctx: Any) -> list[float]:
        try:
            return [float(part) for part in value.replace(":", ",").split(",")]
        except ValueError:
            self.fail(f"{value!r} is not a list of numbers such as 3:1 or 30,10", param, ctx)


def _option(name: str, kind: Any, help: str, **settings: Any) -> Any:
    return click.option(*name.split(), type=kind, help=help, show_default=True, **settings)


_COUNT, _FILE = click.IntRange(1), click.Path(dir_okay=False, writable=True, path_type=Path)


@click.command()
@_option(
    "--effect-size",
    click.FloatRange(0),
    "Mahalanobis distance between two classes at one site; Cohen's d for one variable.",
)
@_option("--correlation", float, "Between two sites of a subject; needed with several sites.")
@_option(
    "--varying", float, "Share of the squared effect that differs between sites.  [default: 0]"
)
@_option("--classes", click.IntRange(2), "[default: 2, or as many as a list below has]")
@click.option("--ordered", is_flag=True, help="Classes lie on a line, one effect size apart.")
@_option(
    "--priors", _Numbers(), "Class frequencies in use, as 9:1.  [default: equal, or a pilot's]"
)
@_option(
    "--rule",
    click.Choice(["free", "constant", "flat"]),
    "The BCS rule, LDA on subject means, or LDA on all values.",
    default="free",
)
@_option("--sizes", _Numbers(), "Subjects in each class, as 30,10: assess this design.")
@_option(
    "--allocation",
    _Numbers(),
    "Ratio of the sizes to find, as 3:1.  [default: equal, or a pilot's]",
)
@_option("--target", float, "The overall error to reach, as 0.2.")
@_option("--class-target", _Numbers(), "The error to reach in every class, or one for each.")
@_option("--assurance", float, "The chance wanted that the trained rule meets the target.")
@_option("--subject-cost", float, "The cost of recruiting a subject.")
@_option("--site-cost", float, "The cost of measuring a subject at one site.")
@_option("--max-sites", _COUNT, "The most sites to cost or to map.  [default: 10, or --sites]")
@_option("--pilot", INPUT, "A CSV of a pilot's subjects, in place of --effect-size.")
@_option("--study-sites", _COUNT, "The sites to plan for, if not as many as the pilot's.")
@reading_options
@_option("--learning-curve", _FILE, "Plot the errors against subjects (.png, .pdf, .svg).")
@_option("--site-map", _FILE, "Plot the overall error over subjects and sites.")
@_option("--jobs", int, "Workers for simulations; -1 uses every core.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
def plan(as_json: bool, **options: Any) -> None:
    """Find a study's expected error, its sample size, or its cheapest mix of subjects and sites.

    \b
    The error of a design:  --sizes 30,10
    The sample size:        --target 0.2
    The cheapest mix:       --target 0.2 --subject-cost 100 --site-cost 10

    \b
    The population is described, or read from a pilot with the options of `assess`:
      --variables 10 --effect-size 1.5 --sites 4 --correlation 0.3
      --pilot FILE --label group --subject id --site visit
    """
    import json

    from bcs_symbolic.cli._plan_report import show
    from bcs_symbolic.cli._plan_request import Request

    request = Request.read(options)
    try:
        design, report = request.answer()
    except ValueError as error:  # what a pilot's notes say may be the cause
        raise ValueError(as_options("\n".join([str(error), *request.source.notes]))) from error
    if as_json:
        click.echo(json.dumps(report, indent=1))
    else:
        show(report)
    request.save_plots(design)


_SHARED = {
    "variables": (
        "N|COLUMNS",
        "Variables measured at each site; with --pilot, the columns to use.",
    ),
    "n_sites": (
        "N",
        "Sites, times or replicates [default: 1]; with --pilot, those of a wide file.",
    ),
}
for _parameter in plan.params:
    if isinstance(_parameter, click.Option) and _parameter.name in _SHARED:
        _parameter.metavar, _parameter.help = _SHARED[_parameter.name]
