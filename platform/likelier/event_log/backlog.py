"""Whoever changes the log says so here, in the same transaction. The counter does the rest."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, FromClause, Subquery, bindparam, func, select

from likelier import clock
from likelier.store.bulk import among, insert_columns
from likelier.store.tables.log import backlog, batches, events

NEW, VOIDED, READ_AGAIN = 1, -1, 0

_MOST_EVENTS = 5000  # in one row, so that a large import can be counted in parts
_COLUMNS = tuple(column.name for column in backlog.columns if column.name != "id")


class Change(NamedTuple):
    """A run of one batch's events. The fields are those of the `backlog` table."""

    batch_id: int
    start: int
    stop: int
    sign: int
    experiment_id: int | None = None
    earliest: int = 0


def add(connection: Connection, changes: Iterable[Change]) -> None:
    now = clock.now_micros()
    rows = [
        (batch_id, first, min(first + _MOST_EVENTS, stop), *rest, now)
        for batch_id, start, stop, *rest in changes
        for first in range(start, stop, _MOST_EVENTS)
    ]
    insert_columns(connection, backlog, _COLUMNS, rows)


def add_batches(connection: Connection, which: ColumnElement[bool], sign: int) -> None:
    """Queues the whole of each."""
    last = select(func.max(events.c.position)).where(events.c.batch_id == batches.c.id)
    whole = select(batches.c.id, last.scalar_subquery() + 1, batches.c.experiment_id).where(which)
    in_order = whole.order_by(batches.c.id).execution_options(yield_per=10_000)
    for rows in connection.execute(in_order).partitions():
        add(connection, (Change(batch, 0, stop or 0, sign, of) for batch, stop, of in rows))


def covers(log: FromClause) -> ColumnElement[bool]:
    """Whether a row of the backlog is about an event."""
    within = (log.c.position >= backlog.c.start) & (log.c.position < backlog.c.stop)
    return (log.c.batch_id == backlog.c.batch_id) & within


def queued(log: FromClause, *where: ColumnElement[Any]) -> Subquery:
    """The events that the backlog's rows `ids` are about, each with its row's sign."""
    joined = select(log, backlog.c.sign).join_from(backlog, log, covers(log))
    return joined.where(among(backlog.c.id, bindparam("ids")), *where).subquery()
