"""The events that have been arriving, by name, at a cost that the log's length does not change."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select

from likelier import clock
from likelier.counting import counter
from likelier.store import Database
from likelier.store.tables.filed import event_names

NAMES_READ = 5000  # a careless client can give every event a name of its own
NAMES_OFFERED = 50
_LATELY = 28 * clock.DAY


class Arriving(NamedTuple):
    name: str
    latest: datetime
    has_values: bool


def latest_first(database: Database) -> list[Arriving]:
    counter.catch_up_briefly(database)
    with database.read() as connection:
        found = [
            Arriving(name, clock.from_micros(latest), valued > latest - _LATELY)
            for name, latest, valued in connection.execute(select(event_names).limit(NAMES_READ))
        ]
    return sorted(found, key=lambda each: each.latest, reverse=True)[:NAMES_OFFERED]
