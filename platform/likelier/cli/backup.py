from pathlib import Path

import click


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Copy the SQLite database to a new file, while it runs."""
    from likelier.operations.copies import back_up
    from likelier.settings import Settings
    from likelier.store import Database

    # Not migrated: a backup before an upgrade must be one that the old release can read.
    database = Database(Settings.from_environment().database_url, create=False)
    back_up(database, file)
    click.echo(f"Backed up {database.dialect.location} to {file}")
