import click


@click.command("verify")
@click.option("--repair", is_flag=True, help="If anything disagrees, rebuild all from the log.")
def command(repair: bool) -> None:
    """Recount everything from the event log, and compare."""
    from likelier.cli._database import open_database
    from likelier.counting import verify

    database = open_database(create=False)
    disagreements = list(verify.verify(database))
    if disagreements and repair:
        click.echo("\n".join(f"Repairing: {each}" for each in disagreements))
        verify.repair(database)
        disagreements = list(verify.verify(database))
    if disagreements:
        click.echo("\n".join(disagreements))
        raise click.ClickException(
            "The counts disagree with the log. Run: likelier verify --repair"
        )
    click.echo("Every count agrees with the event log.")
