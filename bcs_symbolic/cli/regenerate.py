from pathlib import Path

import click


@click.command()
@click.option("--check", is_flag=True, help="Write nothing; exit with 1 if a file would change.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder to fill.  [default: generated]",
)
def regenerate(check: bool, out: Path | None) -> None:
    """Derive every formula afresh and write the evaluators, LaTeX and errata."""
    from rich.console import Console

    from bcs_symbolic.regenerate import default_folder, differences, kept, render, write

    folder = out or default_folder()
    if not check:
        folder.mkdir(parents=True, exist_ok=True)  # to fail before the derivations, not after
    with Console(stderr=True).status("Deriving") as status:
        files = render(lambda source: status.update(f"Deriving {source.replace('_', ' ')}"))
    changes = differences(files, folder) if check else write(files, folder)
    for name, change in changes.items():
        done = "removed" if change == "stale" else "wrote"
        click.echo(f"{change if check else done} {name}")
    for name in kept(files, folder):
        click.echo(f"kept {name}, which has the banner but may be your work")
    if check and changes:
        raise click.ClickException(f"{folder} is out of date; run `bcs-symbolic regenerate`")
    click.echo(f"{len(files)} files in {folder} are up to date.")
