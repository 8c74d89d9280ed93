"""Backing up an installation, and moving it to another database."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import Connection, delete, exists, func, select, type_coerce
from sqlalchemy.types import NullType

from likelier.errors import ConflictError, LikelierError
from likelier.store import Database
from likelier.store.bulk import insert_rows
from likelier.store.tables import all_tables
from likelier.store.tables.access import keys, people
from likelier.store.tables.experiments import experiments
from likelier.store.tables.log import batches

_CHUNK = 1000  # a row can be a whole report


def back_up(database: Database, target: Path) -> None:
    """Writes a complete database file, or nothing. The server can keep running."""
    if target.exists():
        raise ConflictError(f"{target} exists already. Choose a new name.")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".likelier-") as folder:
            partial = Path(folder, "backup.db")
            partial.touch(0o600)
            database.dialect.back_up(partial)
            partial.rename(target)
        folder_handle = os.open(target.parent, os.O_RDONLY)
        os.fsync(folder_handle)
        os.close(folder_handle)
    except OSError as error:
        raise LikelierError(f"Cannot write {target}: {error.strerror}") from None


def copy(source: Database, target: Database, on_table: Callable[[str, int], object]) -> None:
    """Copies every table into a database that nobody has used, in one transaction."""
    tables = all_tables().sorted_tables
    with source.read() as reading, target.write() as writing:
        if any(writing.scalar(select(exists(t))) for t in (experiments, batches, keys, people)):
            raise ConflictError(
                f"{target.dialect.location} is in use. Copy into an empty database."
            )
        for table in reversed(tables):
            writing.execute(delete(table))  # what a server makes by itself at its first start
        for table in tables:
            # As stored, with no conversion to Python's types and back.
            stored = (type_coerce(c, NullType()) for c in table.c if c.computed is None)
            rows = reading.execute(select(*stored).execution_options(yield_per=_CHUNK))
            copied = 0
            for chunk in rows.partitions():
                insert_rows(writing, table, [tuple(row) for row in chunk])
                copied += len(chunk)
            if copied and table.autoincrement_column is not None:
                target.dialect.continue_numbering(writing, table.autoincrement_column)
            on_table(table.name, copied)
        with source.read() as later:
            if _latest_writes(later) != _latest_writes(reading):
                raise ConflictError(
                    "Data arrived during the copy and would be left behind, so nothing was "
                    "copied. Stop the server first."
                )


def _latest_writes(connection: Connection) -> list[int | None]:
    return [connection.scalar(select(func.max(c))) for c in (batches.c.id, experiments.c.revision)]
