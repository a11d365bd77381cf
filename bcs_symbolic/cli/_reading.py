"""The options that say how to read a file of subjects, for every command that reads one."""

import csv
import re
from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any

import click

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
# A string's repr, or else a name in backticks. A quote straight after a letter is an apostrophe.
_QUOTED_OR_ARGUMENT = re.compile(r"""(?<!\w)(['"])(?:\\.|(?!\1)[^\\\n])*\1|`(?P<name>\w+)`""")


def _columns(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[str]:
    """Names from repeated options and comma-separated lists, where quotes protect a comma."""
    return [name for row in csv.reader(given, skipinitialspace=True) for name in row if name]


_column_list = partial(click.option, multiple=True, callback=_columns, metavar="COLUMNS")


_OPTIONS = [
    click.option("--label", metavar="COLUMN", help="The column of classes."),
    _column_list("--subject", help="The column, or columns, that identify a subject."),
    click.option(
        "--site", metavar="COLUMN", help="Long: the column of sites, times or replicates."
    ),
    click.option(
        "--split", metavar="TEXT", help="Long: ids end in TEXT and the site, as in S01_3."
    ),
    click.option(
        "--first", type=click.IntRange(1), metavar="N", help="Long: keep N visits a subject."
    ),
    click.option(
        "--sites", "n_sites", type=click.IntRange(1), metavar="N", help="Wide: the sites."
    ),
    click.option(
        "--order",
        type=click.Choice(["by-site", "by-variable"]),
        help="Wide: the columns run a1 b1 a2 b2, or a1 a2 b1 b2.",
    ),
    _column_list("--variables", help="The columns to use.  [default: the numeric ones]"),
    _column_list("--covariates", help="Further columns with one value a subject, like age or sex."),
    _column_list("--ignore", help="Columns not to use."),
    click.option(
        "--drop-incomplete", is_flag=True, help="Drop subjects that lack a site or a value."
    ),
    click.option("--encoding", default="utf-8-sig", metavar="NAME", help="[default: UTF-8]"),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The mark, where it is in doubt."
    ),
    click.option(
        "--missing", multiple=True, metavar="CODE", help="A code for no value, like -999."
    ),
    click.option(
        "--literal", multiple=True, metavar="VALUE", help="No such code: NA as a class, say."
    ),
]


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    return reduce(lambda inner, add: add(inner), reversed(_OPTIONS), command)


def option_names() -> set[str]:
    command = click.command()(reading_options(lambda: None))
    return {parameter.name or "" for parameter in command.params}


def check_layout(options: dict[str, Any]) -> None:
    if options["label"] is None:
        raise click.UsageError("give --label, the column of classes")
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


def as_options(message: str) -> str:
    """The library's messages name arguments in backticks; here they are options.

    The messages quote all of the user's own text, which stays as it is.
    """
    parameters = click.get_current_context().command.params
    flags = {parameter.name: parameter.opts[0] for parameter in parameters}
    return _QUOTED_OR_ARGUMENT.sub(lambda found: flags.get(found["name"], found[0]), message)


def read(path: Path, options: dict[str, Any], keep_incomplete: bool = False) -> Any:
    from bcs_symbolic.applied.data import from_long, from_wide

    def pick(*names: str) -> dict[str, Any]:
        return {name: options[name] for name in names}

    common = pick("label", "ignore", "drop_incomplete", "encoding", "decimal", "missing", "literal")
    common |= pick("covariates") | {"variables": options["variables"] or None}
    if options["n_sites"] is None:
        layout = pick("subject", "site", "split", "first")
        return from_long(path, **common, **layout, keep_incomplete=keep_incomplete)
    subject = next(iter(options["subject"]), None)
    return from_wide(path, **common, **pick("n_sites", "order"), subject=subject)
