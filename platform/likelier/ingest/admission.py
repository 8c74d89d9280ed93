"""What only the database can say of valid events: whether their ids and their kind are free."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, delete, select

from likelier.errors import Problem
from likelier.event_log import kinds
from likelier.event_log.event import Event
from likelier.event_log.kinds import KIND_OF
from likelier.experiments.cache import ExperimentCache
from likelier.experiments.model import DataKind
from likelier.ingest.validation import Validated
from likelier.ingest.wire import Submission
from likelier.store.bulk import among, fetch_rows, insert_rows
from likelier.store.tables.log import batches, data_kinds, event_ids

_KIND_NAMES = {"counts": "counts", "totals": "totals", "units": "exposures and conversions"}
_is_voided = (
    select(batches.c.voided_at.is_not(None)).where(batches.c.id == event_ids.c.batch_id)
).scalar_subquery()
_chosen = among(event_ids.c.id, bindparam("ids"))
_SEEN_IDS = select(event_ids.c.id, event_ids.c.digest, _is_voided.label("voided")).where(_chosen)


@dataclass(slots=True)
class Admitted:
    submission: Submission
    problems: list[Problem]
    events: list[Event] = field(default_factory=list)
    ids: dict[str, int | None] = field(default_factory=dict)  # new ones, with their digests
    kinds: dict[int, DataKind] = field(default_factory=dict)  # of experiments that had no data
    duplicates: int = 0

    @property
    def refused(self) -> bool:
        return bool(self.problems) and not self.submission.lenient


def admit(
    connection: Connection, experiments: ExperimentCache, requests: Sequence[Validated]
) -> list[Admitted]:
    """Judges each request in turn, as if those admitted before it were already logged."""
    sent = [event for request in requests for event in request.events]
    named = [event.client_id for event in sent if event.client_id]
    named += (each for request in requests for each in request.submission.second_ids.values())
    ids = ids_in_use(connection, named)
    held = kinds.held(connection, {event.experiment_id for event in sent} - {None})
    verdicts, claimed = [], dict[int, DataKind]()
    for request in requests:
        verdicts.append(admitted := _admit(request, experiments, ids, held))
        if not admitted.refused:
            ids |= admitted.ids
            held |= admitted.kinds
            claimed |= admitted.kinds
    insert_rows(connection, data_kinds, sorted(claimed.items()))
    return verdicts


def ids_in_use(connection: Connection, ids: Collection[str]) -> dict[str, int | None]:
    """Those that are, with their digests. It frees the ones whose batch has been voided."""
    seen = fetch_rows(connection, _SEEN_IDS, ids=ids) if ids else []
    if free := [client_id for client_id, _, voided in seen if voided]:
        connection.execute(delete(event_ids).where(_chosen, _is_voided), {"ids": free})
    return {client_id: digest for client_id, digest, voided in seen if not voided}


def _admit(
    request: Validated,
    experiments: ExperimentCache,
    ids: dict[str, int | None],
    held: dict[int, DataKind],
) -> Admitted:
    admitted = Admitted(request.submission, list(request.problems))
    second_ids = request.submission.second_ids
    for event in request.events:
        client_id, experiment_id = event.client_id, event.experiment_id
        second_id = second_ids and second_ids.get(event.position)
        if second_id and (second_id in ids or second_id in admitted.ids):
            admitted.duplicates += 1
            continue
        if client_id and (client_id in ids or client_id in admitted.ids):
            earlier = ids.get(client_id, admitted.ids.get(client_id))
            if earlier in (request.digests[event.position], None):
                admitted.duplicates += 1
            else:
                message = f"{client_id!r} was already used for a different event"
                admitted.problems.append(Problem("id", message, event.position))
            continue
        if experiment_id is not None and held.get(experiment_id) != (kind := KIND_OF[event.type]):
            taken = held.get(experiment_id) or experiments.data_kinds[experiment_id]
            if (taken := taken or admitted.kinds.get(experiment_id, kind)) != kind:
                message = (
                    f"this experiment takes {_KIND_NAMES[taken]}; "
                    f"mixing in {_KIND_NAMES[kind]} would count trials twice"
                )
                admitted.problems.append(Problem("type", message, event.position))
                continue
            admitted.kinds[experiment_id] = kind
        if client_id:
            admitted.ids[client_id] = request.digests[event.position]
        if second_id:
            admitted.ids[second_id] = 0
        admitted.events.append(event)
    admitted.problems.sort(key=lambda problem: problem.index or 0)
    return admitted
