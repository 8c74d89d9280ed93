"""What differs between the databases. sqlite.py and postgres.py each fill it in."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from sqlalchemy import Column, Connection, Engine

from likelier.errors import LikelierError

LOCK_WAIT = 5  # seconds that a transaction waits for a lock before it gives up


def no_database(location: str) -> LikelierError:
    return LikelierError(
        f"There is no database at {location} that Likelier has set up. Run this where the server "
        "runs, or set LIKELIER_DATABASE_URL."
    )


class Dialect(Protocol):
    engine: Engine
    writer: Engine  # for write transactions
    location: str  # for people: holds no password
    begin_read: str
    begin_bulk: str
    begin_write: str
    begin_shared: str
    begin_exclusive: str

    def prepare(self, connection: Connection) -> None:
        """Sets, or checks, the settings that are kept in the database itself."""

    def turn_to_write(self, *, patient: bool = False) -> AbstractContextManager[None]:
        """Held around a whole write transaction. `patient` waits as long as it takes."""

    def migrating(self, connection: Connection) -> AbstractContextManager[None]:
        """Begins a transaction that no other migration runs beside."""

    def is_damage(self, error: BaseException | None) -> bool:
        """Whether the driver's error says that stored data cannot be read."""

    def back_up(self, target: Path) -> None: ...

    def continue_numbering(self, connection: Connection, column: Column[int]) -> None:
        """After rows were inserted with their ids, makes new ids follow on."""
