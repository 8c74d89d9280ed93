"""One database, and the two kinds of transaction on it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine, exc, make_url

from likelier import clock
from likelier.errors import LikelierError, UnavailableError
from likelier.store.dialect import Dialect
from likelier.store.postgres import Postgres
from likelier.store.sqlite import Sqlite

_EXAMPLES = "sqlite:///likelier.db or postgresql://user:password@host/database"


class Database:
    def __init__(self, url: str, *, create: bool = True) -> None:
        try:
            parsed = make_url(url)
        except (exc.ArgumentError, ValueError):
            raise LikelierError(f"The database URL must look like {_EXAMPLES}") from None
        self.write_failed_at = 0  # if this process's latest write did
        self.dialect: Dialect
        match parsed.get_backend_name():
            case "sqlite":
                self.dialect = Sqlite(parsed, create=create)
            case "postgresql" | "postgres":
                self.dialect = Postgres(parsed)
            case other:
                raise LikelierError(f"Likelier does not run on {other}: use {_EXAMPLES}")

    @classmethod
    def open(cls, url: str, *, create: bool = True) -> "Database":
        """Connects, and creates or upgrades the tables."""
        from likelier.store.migrate import migrate

        database = cls(url, create=create)
        migrate(database, create=create)
        return database

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A snapshot: every query in it sees the same data, and no writer waits for it."""
        with self.connect() as connection:
            connection.exec_driver_sql(self.dialect.begin_read)
            yield connection
            connection.commit()  # a rollback would make psycopg forget its prepared statements

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is on disk once the block ends. Keep it short, and never nest it."""
        try:
            with self.dialect.turn_to_write(), self.connect(self.dialect.writer) as connection:
                connection.exec_driver_sql(self.dialect.begin_write)
                yield connection
                connection.commit()
        except UnavailableError:
            self.write_failed_at = clock.now_micros()
            raise
        self.write_failed_at = 0

    @contextmanager
    def write_alone(self) -> Iterator[Connection]:
        """The same, holding all units. Whoever changes how events are counted writes in one."""
        with self.write() as connection:
            self.dialect.lock_units(connection, None)
            yield connection

    @contextmanager
    def connect(self, engine: Engine | None = None) -> Iterator[Connection]:
        try:
            with (engine or self.dialect.engine).connect() as connection:
                yield connection
        except exc.TimeoutError as error:
            raise UnavailableError("The database is busy") from error
        except exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            if self.dialect.is_damage(error.orig):
                raise UnavailableError(
                    f"{self.dialect.location} is damaged: {cause}. Restore a backup."
                ) from error
            if not (isinstance(error, exc.OperationalError) or error.connection_invalidated):
                raise
            raise UnavailableError(f"The database is unavailable: {cause}") from error

    def lock_units(self, connection: Connection, units: Collection[str]) -> None:
        """Waits until no other transaction has these units. Call it before taking any other lock.

        It keeps out `write_alone` too, so definitions stand still for anyone who holds some.
        """
        self.dialect.lock_units(connection, units)

    def try_lock_units(self, connection: Connection, units: Collection[str]) -> bool:
        """Takes further units only if they are free, since waiting now could deadlock."""
        return self.dialect.try_lock_units(connection, units)

    def close(self) -> None:
        self.dialect.engine.dispose()
        self.dialect.writer.dispose()
