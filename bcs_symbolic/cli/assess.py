import csv
import json
import re
from functools import partial
from pathlib import Path
from typing import Any

import click

from bcs_symbolic.cli._pictures import picture
from bcs_symbolic.disk import replace_files

_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)
_RULES = [kind + end for kind in ("free", "constant", "flat") for end in ("", "-shrunk")]
_PLOTS = (".png", ".svg", ".pdf")
# A string's repr, or else a name in backticks. A quote straight after a letter is an apostrophe.
_QUOTED_OR_ARGUMENT = re.compile(r"""(?<!\w)(['"])(?:\\.|(?!\1)[^\\\n])*\1|`(?P<name>\w+)`""")


def _columns(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[str]:
    """Names from repeated options and comma-separated lists, where quotes protect a comma."""
    return [name for row in csv.reader(given, skipinitialspace=True) for name in row if name]


_column_list = partial(click.option, multiple=True, callback=_columns, metavar="COLUMNS")


@click.command()
@click.argument("file", type=_INPUT)
@click.option("--label", required=True, metavar="COLUMN", help="The column of classes.")
@_column_list("--subject", help="The column, or columns, that identify a subject.")
@click.option("--site", metavar="COLUMN", help="Long: the column of sites, times or replicates.")
@click.option("--split", metavar="TEXT", help="Long: ids end in TEXT and the site, as in S01_3.")
@click.option("--first", type=click.IntRange(1), metavar="N", help="Long: keep N visits a subject.")
@click.option("--sites", "n_sites", type=click.IntRange(1), metavar="N", help="Wide: the sites.")
@click.option(
    "--order",
    type=click.Choice(["by-site", "by-variable"]),
    help="Wide: the columns run a1 b1 a2 b2, or a1 a2 b1 b2.",
)
@_column_list("--variables", help="The columns to use.  [default: the numeric ones]")
@_column_list("--ignore", help="Columns not to use.")
@click.option("--drop-incomplete", is_flag=True, help="Drop subjects that lack a site or a value.")
@click.option("--encoding", default="utf-8-sig", metavar="NAME", help="[default: UTF-8]")
@click.option("--decimal", type=click.Choice([".", ","]), help="The mark, where it is in doubt.")
@click.option("--missing", multiple=True, metavar="CODE", help="A code for no value, like -999.")
@click.option("--literal", multiple=True, metavar="VALUE", help="No such code: NA as a class, say.")
@click.option("--equal-priors", is_flag=True, help="In place of the class proportions.")
@click.option("--rule", type=click.Choice(_RULES), help="[default: the one with the lowest error]")
@click.option("--classify", type=_INPUT, help="Classify this file's subjects, laid out alike.")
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
    _check_layout(options)
    _check_outputs(options)
    try:
        _run(options)
    except ValueError as error:
        raise ValueError(_as_options(str(error))) from error


def _check_layout(options: dict[str, Any]) -> None:
    if options["n_sites"] is None:
        if not options["subject"] or options["order"]:
            raise click.UsageError(
                "give --subject for long data, or --sites N for one row a subject (--sites 1 if "
                "nothing is repeated); --order goes with --sites"
            )
    elif any(options[name] for name in ("site", "split", "first")) or len(options["subject"]) > 1:
        raise click.UsageError(
            "--sites is for wide data; --site, --split, --first and several --subject columns are "
            "for long data"
        )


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


def _as_options(message: str) -> str:
    """The library's messages name arguments in backticks; here they are options.

    The messages quote all of the user's own text, which stays as it is.
    """
    flags = {parameter.name: parameter.opts[0] for parameter in assess.params}
    return _QUOTED_OR_ARGUMENT.sub(lambda found: flags.get(found["name"], found[0]), message)


def _read(path: Path, options: dict[str, Any]) -> Any:
    from bcs_symbolic.applied.data import from_long, from_wide

    def pick(*names: str) -> dict[str, Any]:
        return {name: options[name] for name in names}

    common = pick("label", "ignore", "drop_incomplete", "encoding", "decimal", "missing", "literal")
    common["variables"] = options["variables"] or None
    if options["n_sites"] is None:
        return from_long(path, **common, **pick("subject", "site", "split", "first"))
    subject = next(iter(options["subject"]), None)
    return from_wide(path, **common, **pick("n_sites", "order"), subject=subject)


def _run(options: dict[str, Any]) -> None:
    from rich.console import Console

    from bcs_symbolic.applied.data import report
    from bcs_symbolic.applied.data.comparison import compare

    if options["plot"]:
        from bcs_symbolic.applied.data.plot import comparison_figure

    with Console(stderr=True).status("Assessing"):
        data = _read(options["file"], options)
        priors = "equal" if options["equal_priors"] else None
        try:
            comparison = compare(data, priors=priors, rule=options["rule"])
        except ValueError as error:  # what was left out may be the cause
            raise ValueError("\n".join([str(error), *data.notes])) from error
        summary = report.summary(comparison)
    shown = summary | {"notes": [*map(_as_options, data.notes)]}
    parts = list(report.paragraphs(shown, comparison.by_lowest_error))
    outputs = {}
    if path := options["classify"]:
        try:
            new = _read(path, options | {"label": None, "variables": data.columns, "ignore": ()})
            predictions = comparison.classify(new)
        except ValueError as error:
            raise ValueError(f"in {str(path)!r}: {error}") from error
        summary["classified"] = {"notes": new.notes, "subjects": predictions.to_dict("records")}
        parts += ["", f"Classified {len(predictions)} subjects of {path}."]
        parts += map(_as_options, new.notes)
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
