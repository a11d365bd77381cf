import click


@click.command()
@click.argument("name", required=False)
@click.argument("values", nargs=-1, metavar="[SYMBOL=VALUE]...")
@click.option("--latex", "as_latex", is_flag=True, help="Print LaTeX instead of text.")
def show(name: str | None, values: tuple[str, ...], as_latex: bool) -> None:
    """Print a derived result, or list them all.

    In text, lambda is log_odds, omega is sd, kappa is k and tau is c.

    For example `show moments u=1 n1=n2`, or `show C1 k=3 i=1 --latex`.
    """
    from bcs_symbolic.notation.typeset import text
    from bcs_symbolic.theory import catalogue
    from bcs_symbolic.theory.results import latex_value

    if name is None:
        for chapter in catalogue.CHAPTERS.values():
            click.secho(chapter.title, bold=True)
            for key, result in chapter.results.items():
                click.echo(f"  {key:<16}{result.title}")
        return
    pairs = [value.replace(" ", "").partition("=") for value in values]
    if bad := [value for value, pair in zip(values, pairs, strict=True) if not all(pair)]:
        raise click.UsageError(f"write a substitution as SYMBOL=VALUE, such as u=1; got {bad[0]}")
    equations = catalogue.specialised(name, {symbol: value for symbol, _, value in pairs})
    result = catalogue.find(name)
    click.echo(f"{'%' if as_latex else '#'} {result.title}. {result.meaning}")
    first = next((x for x in equations if x.defines), None)
    for x in equations:
        if x is first:
            click.echo(f"{'%' if as_latex else '#'} where")
        click.echo(
            f"{x.latex_name} = {latex_value(x)}" if as_latex else f"{x.name} = {text(x.value)}"
        )
