import json
from functools import partial

import click


@click.command()
@click.argument("studies", nargs=-1, metavar="[STUDY]...")
@click.option(
    "--designs",
    type=click.IntRange(1, 10**6),
    default=300,
    show_default=True,
    help="Of each kind in two-class-sweep, and in all in k-class-sweep.",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print every design's figures as JSON.")
def validate(studies: tuple[str, ...], designs: int, seed: int, as_json: bool) -> None:
    """Compare the evaluators with Monte Carlo; exit with 1 if one misses its stated accuracy.

    The studies roy-pavlenko, schervish and k-class run by default. The longer two-class-sweep and
    k-class-sweep, of random designs, run when they are named.
    """
    from rich.console import Console
    from rich.progress import track

    from bcs_symbolic.cli._tables import table
    from bcs_symbolic.simulate.validation import STUDIES, Settings

    if unknown := [name for name in studies if name not in STUDIES]:
        raise click.UsageError(f"no study is named {unknown[0]}; choose from {', '.join(STUDIES)}")
    console, errors, reports = Console(highlight=False, markup=False), Console(stderr=True), {}
    for name in studies or [name for name in STUDIES if not name.endswith("sweep")]:
        bar = partial(
            track, description=name, console=errors, transient=True, disable=not errors.is_terminal
        )
        report = reports[name] = STUDIES[name](Settings(seed, designs, bar))
        if not as_json:
            console.print(report.title, style="bold")
            figures = table(report.columns, report.rows)
            console.print(figures, f"{report.summary} {'Passed' if report.passed else 'FAILED'}.\n")
    if as_json:
        results = {k: {"passed": r.passed, "records": r.records} for k, r in reports.items()}
        click.echo(json.dumps(results, indent=1))
    if not all(report.passed for report in reports.values()):
        raise SystemExit(1)
