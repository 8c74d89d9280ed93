"""An event as the log holds it."""

from typing import Any, Literal

import msgspec
from sqlalchemy import Connection, Select

EventType = Literal["counts", "totals", "exposure", "conversion", "alias"]

# An experiment takes one kind of data. Each is counted in this column of `progress`.
KIND_OF = {
    "counts": "counts_events",
    "totals": "totals_events",
    "exposure": "unit_events",
    "conversion": "unit_events",
}


class Event(msgspec.Struct, array_like=True, gc=False):
    """A row of the `events` table. Which of the optional fields are set depends on the type."""

    batch_id: int
    position: int
    type: EventType
    time: int
    experiment_id: Any = None
    variant: Any = None
    metric: Any = None
    unit: Any = None
    alias: Any = None
    successes: Any = None
    failures: Any = None
    junk: bool = False
    client_id: str | None = None
    details: str | None = None


def read_events(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Event]:
    return [Event(*row) for row in connection.execute(query).all()]
