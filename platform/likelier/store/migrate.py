"""Brings a database up to this release's tables, however many processes try at once."""

from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, exc

from likelier.errors import LikelierError
from likelier.store.database import Database


def alembic_config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    location = str(files("likelier.migrations"))
    config.set_main_option("script_location", location.replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    try:
        with database.read() as connection:
            if _is_current(database, connection):
                return
        dialect = database.dialect
        with (
            dialect.turn_to_write(),
            database.connect() as connection,
            dialect.migrating(connection),
        ):
            command.upgrade(alembic_config(connection), "head")
            connection.commit()
    except exc.DatabaseError as error:
        cause = str(error.orig).partition("\n")[0]
        raise LikelierError(f"Cannot set up {database.dialect.location}: {cause}") from None


def _is_current(database: Database, connection: Connection) -> bool:
    scripts = ScriptDirectory.from_config(alembic_config())
    found = MigrationContext.configure(connection).get_current_revision()
    if found and found not in {script.revision for script in scripts.walk_revisions()}:
        raise LikelierError(
            f"{database.dialect.location} was written by a newer release of Likelier "
            f"(format {found}). Upgrade Likelier to open it."
        )
    return found == scripts.get_current_head()
