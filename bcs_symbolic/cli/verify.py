import json
import shutil

import click


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--json", "as_json", is_flag=True, help="Print the findings as a JSON list.")
@click.option("--list", "as_list", is_flag=True, help="Print one line for each claim.")
def verify(ids: tuple[str, ...], as_json: bool, as_list: bool) -> None:
    """Check the papers' claims against the derivations.

    An ID is a claim, such as schervish/C4, or a whole paper. A refuted claim is a finding, not an
    error, so the exit status is 0.
    """
    from rich.console import Console
    from rich.progress import track

    from bcs_symbolic.verify import catalogue, describe

    errors = Console(stderr=True)
    chosen = track(
        catalogue.select(ids),
        "Checking",
        console=errors,
        transient=True,
        disable=not errors.is_terminal,
    )
    findings = [catalogue.finding(claim_id) for claim_id in chosen]
    if as_json:
        click.echo(json.dumps([describe.record(found) for found in findings], indent=1))
    elif as_list:
        click.echo(describe.listing(findings))
    elif ids and len(findings) <= len(ids):
        click.echo("\n\n".join(map(describe.detail, findings)))
    else:
        click.echo(describe.summary(findings, shutil.get_terminal_size().columns))
