"""The events that have been arriving, by name, at a cost that the log's length does not change."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import func, select

from likelier import clock
from likelier.store import Database
from likelier.store.tables.filed import event_names
from likelier.store.tables.log import batches, events

EVENTS_READ = 5000
NAMES_READ = 5000  # a careless client can give every event a name of its own
NAMES_OFFERED = 50

_newest_first = events.c.batch_id.desc(), events.c.position.desc()
_end = select(events).order_by(*_newest_first).limit(EVENTS_READ).subquery().c
_stands = select(batches.c.voided_at.is_(None)).where(batches.c.id == _end.batch_id)
_LATEST = (
    select(_end.metric, func.max(_end.time), func.count(_end.value))
    .where(_end.type == "conversion", _stands.scalar_subquery())
    .group_by(_end.metric)
)
_EVER = select(event_names.c.name, event_names.c.latest_time).limit(NAMES_READ)


class Arriving(NamedTuple):
    name: str
    latest: datetime
    has_values: bool | None  # None if it is not among the latest events


def latest_first(database: Database) -> list[Arriving]:
    with database.read() as connection:
        found = [
            *((name, time, None) for name, time in connection.execute(_EVER)),
            *((name, time, valued > 0) for name, time, valued in connection.execute(_LATEST)),
        ]
    by_name = {name: Arriving(name, clock.from_micros(time), has) for name, time, has in found}
    return sorted(by_name.values(), key=lambda each: each.latest, reverse=True)[:NAMES_OFFERED]
