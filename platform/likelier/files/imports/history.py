"""Past imports, and undoing one."""

from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import select

from likelier.decisions.looks import look_now
from likelier.files.imports.marks import marks_in
from likelier.ingest.batches import Voided, void
from likelier.store import Database
from likelier.store.tables.experiments import experiments
from likelier.store.tables.log import batches

_WITH_KEY = select(batches, experiments.c.key).outerjoin(
    experiments, experiments.c.id == batches.c.experiment_id
)


class Entry(NamedTuple):
    batch: int
    at: datetime
    source: str
    sender: str
    experiment: str | None
    files: list[str]
    events: int
    state: Literal["counted", "under way", "undone"]


def latest(
    database: Database, limit: int, *, experiment_id: int | None = None, requests: bool = False
) -> list[Entry]:
    """Newest first. Imports only, unless `requests`."""
    query = _WITH_KEY.order_by(batches.c.id.desc()).limit(limit)
    if experiment_id is not None:
        query = query.where(batches.c.experiment_id == experiment_id)
    elif not requests:
        # Apart, so that it is answered from its index and not by walking back through requests.
        imports = select(batches.c.id).where(batches.c.experiment_id > 0)
        query = query.where(batches.c.id.in_(imports.correlate(None)))
    with database.read() as connection:
        return [
            Entry(
                row.id,
                row.received_at,
                row.source,
                row.sender,
                row.key,
                [mark.name for mark in marks_in(row.fingerprint)],
                row.accepted,
                "undone" if row.voided_at else "under way" if row.busy_until else "counted",
            )
            for row in connection.execute(query)
        ]


def undo(database: Database, batch: str, actor: str) -> Voided:
    voided = void(database, batch, actor)
    with database.read() as connection:
        key = connection.execute(_WITH_KEY.where(batches.c.id == int(batch))).one().key
    if key:
        look_now(database, key)
    return voided
