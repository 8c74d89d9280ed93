"""The database that a command works on."""

import getpass

import click

from likelier.operations import upgrade
from likelier.settings import Settings
from likelier.store import Database


def open_database(*, create: bool = True) -> Database:
    """Opens it until the command ends.

    A command that only reads passes `create=False`: run in the wrong folder, it must not answer
    for a new, empty database.
    """
    database = Database.open(Settings.from_environment().database_url, create=create, tell=_tell)
    click.get_current_context().call_on_close(database.close)
    upgrade.finish(database, _tell)
    return database


def actor() -> str:
    """Who to name in logs of who did what."""
    return f"{getpass.getuser()} (command line)"


def _tell(progress: str) -> None:
    click.echo(progress, err=True)
