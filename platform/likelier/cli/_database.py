"""The database that a command works on."""

import getpass

import click

from likelier.settings import Settings
from likelier.store import Database


def open_database() -> Database:
    """Opens it, creating it if need be, until the command ends."""
    database = Database.open(Settings.from_environment().database_url)
    click.get_current_context().call_on_close(database.close)
    return database


def actor() -> str:
    """Who to name in logs of who did what."""
    return f"{getpass.getuser()} (command line)"
