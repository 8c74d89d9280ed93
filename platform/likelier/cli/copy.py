from contextlib import closing

import click


@click.command("copy")
@click.argument("url")
def command(url: str) -> None:
    """Copy the whole installation into an empty database.

    This moves it from SQLite to PostgreSQL, or back. Stop the server first.
    """
    from likelier.cli._database import open_database
    from likelier.operations.copies import copy
    from likelier.store import Database

    source = open_database(create=False)
    with closing(Database.open(url)) as target:
        copy(source, target, lambda table, rows: click.echo(f"{table}: {rows:,} rows"))
    click.echo(f"Copied to {target.dialect.location}. Point LIKELIER_DATABASE_URL at it.")
