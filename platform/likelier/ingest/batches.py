"""Voiding: a batch stays in the log, and no longer counts."""

import time
from datetime import datetime, timedelta

import msgspec
from sqlalchemy import ColumnElement, Connection, exists, func, select, update

from likelier import clock
from likelier.counting.event import read_events
from likelier.counting.fold import fold
from likelier.errors import NotFoundError
from likelier.experiments.catalog import Catalog
from likelier.ingest import writers
from likelier.ingest.parse import MAX_EVENTS
from likelier.store import Database
from likelier.store.bulk import delete_rows
from likelier.store.tables.counts import progress
from likelier.store.tables.log import batches, event_ids, live_events

# Whoever writes or voids a batch in several transactions renews this with each of them.
BUSY_FOR = timedelta(seconds=30)
CHUNK = 4000  # events in each of those transactions, which live events wait behind
PAUSE = 0.002  # seconds between them, in which a waiting writer gets its turn
INTERRUPTED = "likelier (the import was interrupted)"


class Voided(msgspec.Struct, frozen=True):
    batch: str
    events: int
    voided_at: datetime
    voided_by: str


def void(database: Database, batch: str, actor: str) -> Voided:
    """Takes a batch out of every count and frees its ids. Voiding it again changes nothing."""
    missing = NotFoundError(f"There is no batch {batch[:100]!r}")
    if not (batch.isascii() and batch.isdigit() and len(batch) < 19):
        raise missing
    this = batches.c.id == int(batch)
    catalog = Catalog()
    while True:
        with database.write_alone() as connection:
            if not (row := connection.execute(select(batches).where(this)).one_or_none()):
                raise missing
            voided = Voided(
                batch, row.accepted, row.voided_at or clock.now(), row.voided_by or actor
            )
            catalog = catalog.refreshed(connection)
            # A request goes in one transaction. An import goes in many, unseen by looks.
            chunk = MAX_EVENTS if row.experiment_id is None else CHUNK
            void_below, more = _void_events(database, connection, catalog, row.id, chunk)
            connection.execute(
                update(batches)
                .where(this)
                .values(
                    voided_at=voided.voided_at,
                    voided_by=voided.voided_by,
                    void_below=max(void_below, row.void_below),
                    busy_until=clock.now() + BUSY_FOR if more else None,
                )
            )
            if not more and row.experiment_id is not None:
                end_replacing(connection, row.experiment_id)
        if not more:
            writers.forget(row.id, row.received_at)
            return voided
        time.sleep(PAUSE)


def void_abandoned(database: Database, experiment_id: int | None = None) -> None:
    """Voids each import whose writer died, and finishes each void that was cut short.

    Whoever names an experiment is waiting for it, and so also helps with a void under way.
    """
    busy = select(batches).where(batches.c.busy_until.is_not(None))
    if experiment_id is not None:
        busy = busy.where(batches.c.experiment_id == experiment_id)
    with database.read() as connection:
        rows = connection.execute(busy).all()
    for row in rows:
        helping = experiment_id is not None and row.voided_at is not None
        if helping or row.busy_until < clock.now() or writers.has_died(row.id, row.received_at):
            void_if_busy(database, row.id, row.received_at)


def void_if_busy(database: Database, batch_id: int, received_at: datetime) -> None:
    """Its writer may have finished since it was seen, and a complete import must stand."""
    with database.write_alone() as connection:
        # With its time, since SQLite gives the id of a batch that was rolled back to the next.
        this = (batches.c.id == batch_id) & (batches.c.received_at == received_at)
        found = begin_void(connection, this & batches.c.busy_until.is_not(None), INTERRUPTED)
    if found:
        void(database, str(batch_id), INTERRUPTED)


def begin_void(connection: Connection, which: ColumnElement[bool], actor: str) -> bool:
    """Dooms these imports: if the caller does not go on to `void` them, someone else will."""
    doomed = update(batches).where(which)
    return bool(
        connection.execute(
            doomed.values(
                voided_at=func.coalesce(batches.c.voided_at, clock.now_micros()),
                voided_by=func.coalesce(batches.c.voided_by, actor),
                busy_until=clock.now() + BUSY_FOR,
            )
        ).rowcount
    )


def is_busy(connection: Connection, experiment_id: int) -> bool:
    """Whether its counts are half-written."""
    busy = exists().where(
        batches.c.experiment_id == experiment_id, batches.c.busy_until.is_not(None)
    )
    return bool(connection.scalar(select(busy)))


def end_replacing(connection: Connection, experiment_id: int) -> None:
    """Once no import is under way, the experiment again holds only one kind of data."""
    if not is_busy(connection, experiment_id):
        this = progress.c.experiment_id == experiment_id
        connection.execute(update(progress).where(this).values(replacing=0))


def _void_events(
    database: Database, connection: Connection, catalog: Catalog, batch_id: int, limit: int
) -> tuple[int, bool]:
    """Uncounts a batch's next events. Returns the position reached, and whether more remain."""
    log = live_events.c
    reached = select(batches.c.void_below).where(batches.c.id == batch_id).scalar_subquery()
    remaining = select(live_events).where(log.batch_id == batch_id, log.position >= reached)
    found = read_events(connection, remaining.order_by(log.position).limit(limit + 1))
    gone = found[:limit]
    delete_rows(connection, event_ids, [(event.client_id,) for event in gone if event.client_id])
    fold(database, connection, catalog, removed=gone).store(connection)
    return (gone[-1].position + 1 if gone else 0), len(found) > limit
