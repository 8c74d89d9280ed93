from pathlib import Path

import click


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Copy the SQLite database to a new file, while it runs."""
    from likelier.cli._database import open_database
    from likelier.operations.copies import back_up

    database = open_database(create=False)
    back_up(database, file)
    click.echo(f"Backed up {database.dialect.location} to {file}")
