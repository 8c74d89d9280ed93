"""What a batch holds, and what was refused, for someone who is checking their tracking."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Row, func, select

from likelier.errors import NotFoundError
from likelier.store import Database
from likelier.store.bulk import among
from likelier.store.tables.experiments import experiments
from likelier.store.tables.log import batches, events, refusals

Logged = Row[*tuple[Any, ...]]  # a row of `events`, with the key of its `experiment`

_EVENT = (*events.c, experiments.c.key.label("experiment"))
_OF_EXPERIMENT = experiments.c.id == events.c.experiment_id


class Batch(NamedTuple):
    id: int
    received_at: datetime
    source: str
    sender: str
    accepted: int
    duplicates: int
    voided_at: datetime | None
    voided_by: str | None


class Refusal(NamedTuple):
    source: str
    sender: str
    field: str
    message: str
    times: int
    latest: datetime


def batch(database: Database, batch_id: int) -> Batch:
    about = select(*batches.c[Batch._fields]).where(batches.c.id == batch_id)
    with database.read() as connection:
        if row := connection.execute(about).first():
            return Batch(*row)
    raise NotFoundError(f"There is no batch {batch_id}")


def events_of(database: Database, batch_id: int, limit: int, offset: int) -> list[Logged]:
    listed = (
        select(*_EVENT)
        .outerjoin_from(events, experiments, _OF_EXPERIMENT)
        .where(events.c.batch_id == batch_id, events.c.position >= offset)
        .order_by(events.c.position)
        .limit(limit)
    )
    with database.read() as connection:
        return list(connection.execute(listed))


def first_events(database: Database, batch_ids: Collection[int]) -> dict[int, Logged]:
    """Each row also has its batch's `duplicates`. A batch with no events has only that."""
    own = events.alias()
    first = select(func.min(own.c.position)).where(own.c.batch_id == batches.c.id)
    is_first = (events.c.batch_id == batches.c.id) & (events.c.position == first.scalar_subquery())
    query = (
        select(batches.c.id, batches.c.duplicates, *_EVENT)
        .select_from(batches.outerjoin(events, is_first).outerjoin(experiments, _OF_EXPERIMENT))
        .where(among(batches.c.id, batch_ids))
    )
    with database.read() as connection:
        return {row.id: row for row in connection.execute(query)}


def latest_refusals(database: Database, limit: int, offset: int = 0) -> list[Refusal]:
    """Those with the same sender and cause are one row, so a noisy client hides no other."""
    same = refusals.c.source, refusals.c.sender, refusals.c.field, refusals.c.message
    query = select(*same, func.count(), func.max(refusals.c.at)).group_by(*same)
    query = query.order_by(func.max(refusals.c.id).desc()).limit(limit).offset(offset)
    with database.read() as connection:
        return [Refusal(*row) for row in connection.execute(query)]
