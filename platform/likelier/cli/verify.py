import click


@click.command("verify")
@click.option("--repair", is_flag=True, help="Rebuild whatever disagrees with the log.")
def command(repair: bool) -> None:
    """Recount everything from the event log, and compare."""
    from likelier.cli._database import open_database
    from likelier.counting.verify import verify

    database = open_database(create=False)
    if repair:
        for disagreement in verify(database, repair=True):
            click.echo(f"Repairing: {disagreement}")
    if disagreements := list(verify(database)):
        click.echo("\n".join(disagreements))
        raise click.ClickException(
            "The counts disagree with the log. Run: likelier verify --repair"
        )
    click.echo("Every count agrees with the event log.")
