"""Reads and writes experiments' rows."""

from collections.abc import Collection

import msgspec
from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from likelier import clock
from likelier.errors import NotFoundError
from likelier.experiments import counting_rules
from likelier.experiments.model import Experiment, Status
from likelier.store import Database
from likelier.store.bulk import among, merge_rows
from likelier.store.tables.experiments import counted_metrics, experiments

decode = msgspec.json.Decoder(Experiment).decode

_DOCUMENTS = select(experiments.c.document)
_EDITED_SINCE = _DOCUMENTS.where(experiments.c.revision > bindparam("revision"))


def get(database: Database, key: str) -> Experiment:
    with database.read() as connection:
        return load(connection, key)


def load(connection: Connection, key: str) -> Experiment:
    if experiment := find(connection, key):
        return experiment
    raise NotFoundError(f"There is no experiment {key[:100]!r}")


def find(connection: Connection, key: str) -> Experiment | None:
    if not key.isprintable():  # PostgreSQL cannot even compare with a NUL
        return None
    document = connection.scalar(_DOCUMENTS.where(experiments.c.key == key))
    return decode(document) if document else None


def by_ids(connection: Connection, ids: Collection[int]) -> list[Experiment]:
    chosen = _DOCUMENTS.where(among(experiments.c.id, ids)).order_by(experiments.c.id)
    return [decode(document) for document in connection.scalars(chosen)]


def edited_since(connection: Connection, revision: int) -> list[Experiment]:
    documents = connection.execute(_EDITED_SINCE, {"revision": revision}).all()
    return [decode(document) for (document,) in documents]


def counted_events(database: Database) -> set[str]:
    """The names that some experiment's metric reads."""
    with database.read() as connection:
        return set(connection.scalars(select(counted_metrics.c.event).distinct()))


def matching(
    status: Status | None = None, search: str = "", archived: bool = False
) -> ColumnElement[bool]:
    """The filter of a list of experiments."""
    condition = experiments.c.archived == archived
    if status:
        condition &= experiments.c.status == status
    for word in search.replace("\0", " ").casefold().split()[:20]:
        condition &= experiments.c.searchable.contains(word[:300], autoescape=True)
    return condition


def page(
    database: Database, condition: ColumnElement[bool], limit: int, offset: int = 0
) -> tuple[list[Experiment], int]:
    """The newest experiments that match, and how many match in all."""
    newest = _DOCUMENTS.where(condition).order_by(experiments.c.id.desc())
    with database.read() as connection:
        documents = connection.scalars(newest.limit(limit).offset(offset)).all()
        total = connection.scalar(select(func.count()).select_from(experiments).where(condition))
    return [decode(document) for document in documents], total or 0


def lock(connection: Connection, ids: Collection[int]) -> None:
    """Makes writers of these experiments' looks and alerts take turns. Events do not wait."""
    rows = select(experiments.c.id).where(among(experiments.c.id, ids)).order_by(experiments.c.id)
    connection.execute(rows.with_for_update(key_share=True))


def next_revision(connection: Connection) -> int:
    """The caller writes exclusively, so revisions are committed in order."""
    return (connection.scalar(select(func.max(experiments.c.revision))) or 0) + 1


def save(connection: Connection, experiment: Experiment) -> None:
    copies = {
        "key": experiment.key,
        "revision": experiment.revision,
        "document": msgspec.json.encode(experiment).decode(),
        "status": experiment.status,
        "ends_at": experiment.ends_at and clock.to_micros(experiment.ends_at),
        "archived": experiment.archived,
        "searchable": f"{experiment.key} {experiment.name} {experiment.hypothesis}".casefold(),
    }
    row = (experiment.id, *copies.values())
    merge_rows(connection, experiments, [row], dict.fromkeys(copies, "replace"))
    counting_rules.save(connection, experiment)
