from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from likelier.reports.model import Format


@click.command("report")
@click.option(
    "--format",
    "form",
    type=click.Choice(["markdown", "html", "json"]),
    default="markdown",
    show_default=True,
)
@click.option(
    "--experiment",
    "keys",
    metavar="KEY",
    multiple=True,
    help="Cover just this one; repeat for more. [default: all that are running]",
)
def command(form: "Format", keys: tuple[str, ...]) -> None:
    """Print the decision report as of now. It is neither stored nor sent."""
    from likelier.cli._database import open_database
    from likelier.reports import render
    from likelier.reports.compose import compose
    from likelier.settings import Settings

    database = open_database(create=False)
    report = compose(database, Settings.from_environment().site, keys)
    click.echo(render.report(report, form).encode())
