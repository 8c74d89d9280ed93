"""Voiding: a batch stays in the log, and no longer counts."""

from datetime import datetime, timedelta

import msgspec
from sqlalchemy import Connection, select, update

from likelier import clock
from likelier.counting.event import read_events
from likelier.counting.fold import fold
from likelier.errors import NotFoundError
from likelier.experiments.catalog import Catalog
from likelier.ingest.parse import MAX_EVENTS
from likelier.store import Database
from likelier.store.bulk import delete_rows
from likelier.store.tables.log import batches, event_ids, live_events

# Whoever writes or voids a batch in several transactions renews this with each of them.
BUSY_FOR = timedelta(seconds=30)
_IMPORT_CHUNK = 5000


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
        with database.write() as connection:
            database.lock_units(connection)
            if not (row := connection.execute(select(batches).where(this)).one_or_none()):
                raise missing
            voided = Voided(
                batch, row.accepted, row.voided_at or clock.now(), row.voided_by or actor
            )
            catalog = catalog.refreshed(connection)
            # A request goes in one transaction. An import goes in many, unseen by looks.
            chunk = MAX_EVENTS if row.experiment_id is None else _IMPORT_CHUNK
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
        if not more:
            return voided


def void_abandoned(database: Database) -> None:
    """Voids each import whose writer died, and finishes each void that was cut short."""
    with database.read() as connection:
        abandoned = select(batches.c.id).where(batches.c.busy_until < clock.now())
        ids = connection.scalars(abandoned).all()
    for batch_id in ids:
        void(database, str(batch_id), "likelier (the import was interrupted)")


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
