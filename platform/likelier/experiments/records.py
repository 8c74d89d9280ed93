"""Reads and writes experiments' rows."""

from collections.abc import Collection

import msgspec
from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, select, update

from likelier import clock
from likelier.errors import NotFoundError
from likelier.experiments.model import Experiment, Status
from likelier.store import Database
from likelier.store.bulk import among, merge_rows
from likelier.store.tables.counts import beta_states, progress
from likelier.store.tables.experiments import experiments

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
    """The caller holds the lock on all units, so revisions are committed in order."""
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
    _lay_out_beta_states(connection, experiment)


def mark_changed(connection: Connection, experiment_id: int, *, recount: bool) -> None:
    """Makes the latest look stale and, with `recount`, asks for the counts to be rebuilt."""
    version = progress.c.version + 1
    connection.execute(
        update(progress)
        .where(progress.c.experiment_id == experiment_id)
        .values(version=version, recount=version if recount else progress.c.recount)
    )


def _lay_out_beta_states(connection: Connection, experiment: Experiment) -> None:
    """One row for each metric and variant, holding its prior."""
    kept = among(beta_states.c.metric, [metric.key for metric in experiment.metrics])
    kept &= among(beta_states.c.variant, experiment.variant_keys)
    connection.execute(
        delete(beta_states).where(beta_states.c.experiment_id == experiment.id, ~kept)
    )
    priors = [
        (experiment.id, metric.key, variant.key, metric.prior.alpha, metric.prior.beta)
        for metric in experiment.metrics
        for variant in experiment.variants
    ]
    merge_rows(connection, beta_states, priors, {"prior_alpha": "replace", "prior_beta": "replace"})
