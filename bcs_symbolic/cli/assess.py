import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bcs_symbolic.cli._pictures import picture
from bcs_symbolic.cli._reading import INPUT, as_options, check_layout, read, reading_options
from bcs_symbolic.disk import replace_files

if TYPE_CHECKING:
    from bcs_symbolic.applied.data.comparison import Comparison
    from bcs_symbolic.applied.tables.dataset import Dataset

_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)
_RULES = [kind + end for kind in ("free", "constant", "flat") for end in ("", "-shrunk")]
_PLOTS = (".png", ".svg", ".pdf")


@click.command()
@click.argument("file", type=INPUT)
@reading_options
@click.option("--equal-priors", is_flag=True, help="In place of the class proportions.")
@click.option("--rule", type=click.Choice(_RULES), help="[default: the one with the lowest error]")
@click.option("--classify", type=INPUT, help="Classify this file's subjects, laid out alike.")
@click.option("--out", type=_OUTPUT, help="Write their classes to this CSV.")
@click.option("--plot", type=_OUTPUT, help="Draw the estimates in this PNG, SVG or PDF.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def assess(**options: Any) -> None:
    """Estimate how well the subjects in a CSV can be classified.

    Compares free means, constant means and flat LDA, each with and without shrinkage.

    \b
    Long, a row for each subject and site:
      bcs-symbolic assess FILE --label group --subject id --site visit
    Wide, a row for each subject:
      bcs-symbolic assess FILE --label group --sites 4 --order by-site
    """
    check_layout(options)
    _check_outputs(options)
    try:
        _run(options)
    except ValueError as error:
        raise ValueError(as_options(str(error))) from error


def _check_outputs(options: dict[str, Any]) -> None:
    if options["out"] and not options["classify"]:
        raise click.UsageError("--out needs --classify")
    if options["plot"] and options["plot"].suffix.lower() not in _PLOTS:
        raise click.UsageError(f"--plot must end in {', '.join(_PLOTS)}")
    taken = [path for path in (options["file"], options["classify"]) if path]
    for path in filter(None, (options["out"], options["plot"])):
        if not path.parent.is_dir():
            raise click.UsageError(f"there is no folder {path.parent}")
        for other in taken:
            same = path.exists() and other.exists() and path.samefile(other)
            if same or path.resolve() == other.resolve():
                raise click.UsageError(f"writing {path} would overwrite {other}")
        taken.append(path)


def _compared(data: "Dataset", options: dict[str, Any]) -> "Comparison":
    from bcs_symbolic.applied.data.comparison import compare

    priors = "equal" if options["equal_priors"] else None
    try:
        return compare(data, priors=priors, rule=options["rule"])
    except ValueError as error:  # what was left out may be the cause
        raise ValueError("\n".join([str(error), *data.notes])) from error


def _classified(
    path: Path, training: "Dataset", comparison: "Comparison", options: dict[str, Any]
) -> tuple["Dataset", Any]:
    """A file's subjects, read as the training subjects were, and their predictions."""
    columns = {"variables": training.columns, "covariates": training.covariates, "ignore": ()}
    try:
        new = read(path, options | columns | {"label": None}, comparison.takes_unequal)
        return new, comparison.classify(new)
    except ValueError as error:
        raise ValueError(f"in {str(path)!r}: {error}") from error


def _run(options: dict[str, Any]) -> None:
    from rich.console import Console

    from bcs_symbolic.applied.data import report

    if options["plot"]:
        from bcs_symbolic.applied.data.plot import comparison_figure

    with Console(stderr=True).status("Assessing"):
        data = read(options["file"], options, keep_incomplete=True)
        comparison = _compared(data, options)
        summary = report.summary(comparison)
    shown = summary | {"notes": [*map(as_options, data.notes)]}
    parts = list(report.paragraphs(shown))
    outputs = {}
    if path := options["classify"]:
        new, predictions = _classified(path, data, comparison, options)
        summary["classified"] = {"notes": new.notes, "subjects": predictions.to_dict("records")}
        parts += ["", f"Classified {len(predictions)} subjects of {path}."]
        parts += map(as_options, new.notes)
        if options["out"]:
            outputs[options["out"]] = report.predictions_csv(predictions)
        elif not options["as_json"]:
            parts.append(report.prediction_table(predictions))
    if options["plot"]:
        outputs[options["plot"]] = picture(comparison_figure(summary), options["plot"])
    replace_files(outputs)
    parts += [f"Wrote {path}." for path in outputs]
    if options["as_json"]:
        click.echo(json.dumps(summary, indent=1))
        return
    console = Console(highlight=False, markup=False, emoji=False)
    for part in parts:
        console.print(report.printable(part) if isinstance(part, str) else part)
