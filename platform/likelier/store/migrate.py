"""Brings a database up to this release's tables, however many processes try at once."""

from collections.abc import Callable
from importlib.resources import files
from typing import TYPE_CHECKING

from sqlalchemy import Connection, exc, inspect, text

from likelier.errors import LikelierError
from likelier.store.database import Database
from likelier.store.dialect import no_database

if TYPE_CHECKING:
    from alembic.config import Config

_SCRIPTS = files("likelier.migrations")


def migrate(database: Database, tell: Callable[[str], object], *, create: bool = True) -> None:
    dialect = database.dialect
    try:
        with database.connect() as connection:
            if not (create or inspect(connection).has_table("alembic_version")):
                raise no_database(dialect.location)
            dialect.prepare(connection)
            if _is_current(database, connection):
                return
        from alembic import command  # slow to import, and rarely needed

        with (
            dialect.turn_to_write(patient=True),
            database.connect() as connection,
            dialect.migrating(connection),
        ):
            if not _is_current(database, connection):
                config = alembic_config(connection)
                config.attributes["tell"] = tell
                command.upgrade(config, "head")
            connection.commit()
    except exc.DatabaseError as error:
        cause = str(error.orig).partition("\n")[0]
        raise LikelierError(f"Cannot set up {dialect.location}: {cause}") from None


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    return config


def _is_current(database: Database, connection: Connection) -> bool:
    if not inspect(connection).has_table("alembic_version"):
        return False
    found = connection.scalar(text("SELECT version_num FROM alembic_version"))
    # Each migration's file name starts with its revision, and revisions count up.
    names = (script.name for script in (_SCRIPTS / "versions").iterdir())
    known = sorted(name.partition("_")[0] for name in names if name.endswith(".py"))
    if found and found not in known:
        raise LikelierError(
            f"{database.dialect.location} was written by a newer release of Likelier "
            f"(format {found}). Upgrade Likelier to open it."
        )
    return bool(found == known[-1])
