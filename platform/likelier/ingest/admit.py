"""Decides which events may enter the log, given the experiments and what is already there."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, select

from likelier import clock
from likelier.counting.event import KIND_OF, Event
from likelier.counting.tally import KINDS
from likelier.errors import Problem
from likelier.experiments.catalog import Catalog
from likelier.experiments.model import Experiment
from likelier.ingest.wire import NO_ID, Alias, Conversion, Counts, Exposure, Sent, Submission
from likelier.store.bulk import among
from likelier.store.tables.counts import progress
from likelier.store.tables.log import event_ids
from likelier.validation import MAX_NAME, fault_in_json

MAX_AHEAD = clock.DAY
MAX_DETAILS_BYTES = 65_536
_EARLIEST = 365 * clock.DAY  # anything before is a zero that a client mistook for a time
_TOO_MANY_DIGITS = 10**MAX_NAME

_KIND_NAMES = dict(zip(KINDS, ("counts", "totals", "exposures and conversions"), strict=True))
_SEEN_IDS = select(event_ids).where(among(event_ids.c.id, bindparam("ids")))
_KINDS = select(progress.c.experiment_id, *(progress.c[kind] for kind in KINDS)).where(
    among(progress.c.experiment_id, bindparam("ids"))
)

_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="deterministic").encode


class _RefusedError(Exception):
    """The field, and what is wrong with it."""


@dataclass(slots=True)
class Admitted:
    submission: Submission
    problems: list[Problem]
    events: list[Event] = field(default_factory=list)
    ids: dict[str, int | None] = field(default_factory=dict)  # new ones, with their digests
    kinds: dict[int, str] = field(default_factory=dict)
    duplicates: int = 0

    @property
    def refused(self) -> bool:
        return bool(self.problems) and not self.submission.lenient


def admit(
    connection: Connection,
    catalog: Catalog,
    submissions: Sequence[Submission],
    seen_kinds: dict[int, str],
) -> list[Admitted]:
    """Judges each submission in turn, as if those admitted before it were already logged."""
    sent = [event for submission in submissions for event in submission.events if event]
    ids = _seen_ids(connection, sent)
    kinds = _kinds_taken(connection, catalog, sent, seen_kinds)
    verdicts = []
    for submission in submissions:
        admitted = Admitted(submission, list(submission.problems))
        for position, event in enumerate(submission.events):
            try:
                if event:
                    _admit_one(event, position, admitted, catalog, ids, kinds)
            except _RefusedError as refusal:
                admitted.problems.append(Problem(*refusal.args, index=position))  # type: ignore[misc]
        admitted.problems.sort(key=lambda problem: problem.index or 0)
        if not admitted.refused:
            ids |= admitted.ids
            kinds |= admitted.kinds
        verdicts.append(admitted)
    return verdicts


def _seen_ids(connection: Connection, sent: Sequence[Sent]) -> dict[str, int | None]:
    ids = [str(event.id) for event in sent if event.id is not None]
    return dict(connection.execute(_SEEN_IDS, {"ids": ids}).all()) if ids else {}


def _kinds_taken(
    connection: Connection, catalog: Catalog, sent: Sequence[Sent], seen: dict[int, str]
) -> dict[int, str]:
    """Asks only where an event does not fit what was `seen` before, and brings that up to date.

    If an event fits a kind that has since changed, a constraint on `progress` stops it.
    """
    kinds = {
        (experiment.id, KIND_OF[str(form.__struct_config__.tag)])
        for key, form in {(getattr(event, "experiment", None), type(event)) for event in sent}
        if key is not None and (experiment := catalog.by_key.get(str(key)))
    }
    if unsure := {
        experiment_id for experiment_id, kind in kinds if seen.get(experiment_id) != kind
    }:
        for experiment_id, *numbers in connection.execute(_KINDS, {"ids": unsure}):
            seen.pop(experiment_id, None)
            seen.update((experiment_id, k) for k, n in zip(KINDS, numbers, strict=True) if n)
    return {
        experiment_id: seen[experiment_id] for experiment_id, _ in kinds if experiment_id in seen
    }


def _admit_one(
    sent: Sent,
    position: int,
    admitted: Admitted,
    catalog: Catalog,
    ids: dict[str, int | None],
    kinds: dict[int, str],
) -> None:
    if sent.attributes and (fault := fault_in_json(sent.attributes)):
        raise _RefusedError("attributes", fault)
    client_id = digest = None
    if sent.id is not None:
        client_id = _text(sent.id, "id")
        digest = 0 if admitted.submission.id_decides else _digest(sent)
        if client_id in ids or client_id in admitted.ids:
            earlier = ids.get(client_id, admitted.ids.get(client_id))
            if earlier not in (digest, None):
                raise _RefusedError("id", f"{client_id!r} was already used for a different event")
            admitted.duplicates += 1
            return
    event = _resolve(sent, position, _time(sent, admitted.submission.received), catalog)
    if crawlers := admitted.submission.crawlers:
        event.junk = isinstance(sent, Exposure) and sent.user_agent in crawlers
    if (experiment_id := event.experiment_id) is not None:
        kind = KIND_OF[event.type]
        taken = kinds.get(experiment_id) or admitted.kinds.setdefault(experiment_id, kind)
        if taken != kind:
            raise _RefusedError(
                "type",
                f"this experiment takes {_KIND_NAMES[taken]}; "
                f"mixing in {_KIND_NAMES[kind]} would count trials twice",
            )
    if client_id is not None:
        event.client_id = client_id
        admitted.ids[client_id] = digest
    admitted.events.append(event)


def _resolve(sent: Sent, position: int, time: int, catalog: Catalog) -> Event:
    if isinstance(sent, Exposure):
        experiment = _experiment(sent.experiment, catalog)
        variant = _variant(sent.variant, experiment, catalog)
        unit = _text(sent.unit, "unit")
        event = Event(0, position, "exposure", time, experiment.id, variant, None, unit)
        if sent.attributes or sent.user_agent:
            event.details = _details(attributes=sent.attributes, user_agent=sent.user_agent)
        return event
    if isinstance(sent, Conversion):
        named = None if sent.experiment is None else _experiment(sent.experiment, catalog).id
        metric, unit = _text(sent.metric, "metric"), _text(sent.unit, "unit")
        event = Event(0, position, "conversion", time, named, None, metric, unit)
        if sent.attributes or sent.text or sent.value is not None:
            event.details = _details(attributes=sent.attributes, value=sent.value, text=sent.text)
        return event
    if isinstance(sent, Alias):
        unit, alias = _text(sent.unit, "unit"), _text(sent.alias, "alias")
        for name, label in (("unit", unit), ("alias", alias)):
            if label in NO_ID:
                raise _RefusedError(name, f"is {label!r}, which stands for a missing id")
        event = Event(0, position, "alias", time, unit=unit, alias=alias)
    else:
        experiment = _experiment(sent.experiment, catalog)
        event = Event(0, position, "counts" if isinstance(sent, Counts) else "totals", time)
        event.experiment_id = experiment.id
        event.variant = _variant(sent.variant, experiment, catalog)
        event.metric = _metric(sent.metric, experiment)
        event.successes, event.failures = sent.successes, sent.failures
    if sent.attributes:
        event.details = _details(attributes=sent.attributes)
    return event


def _text(label: str | int, name: str) -> str:
    if isinstance(label, str):
        return label
    if abs(label) >= _TOO_MANY_DIGITS:
        raise _RefusedError(name, f"is longer than {MAX_NAME} digits")
    return str(label)


def _time(sent: Sent, received: int) -> int:
    if sent.time is None:
        return received
    time = clock.to_micros(sent.time)
    if time > received + MAX_AHEAD:
        raise _RefusedError("time", "is more than a day in the future; check the sender's clock")
    if time < _EARLIEST:
        raise _RefusedError("time", "is before 1971; leave it out to mean now")
    return time


def _experiment(key: str | int, catalog: Catalog) -> Experiment:
    if not (experiment := catalog.by_key.get(key := _text(key, "experiment"))):
        raise _RefusedError("experiment", f"there is no experiment {key!r}")
    if experiment.imported:
        raise _RefusedError("experiment", f"{key} came from a file; add to it with another import")
    return experiment


def _variant(key: str | int, experiment: Experiment, catalog: Catalog) -> str:
    if (key := _text(key, "variant")) in catalog.scopes[experiment.id].variants:
        return key
    # Whoever holds a public key reads this, and a draft's variants are not public yet.
    known = "" if experiment.status == "draft" else f", only {', '.join(experiment.variant_keys)}"
    raise _RefusedError("variant", f"{experiment.key} has no variant {key!r}{known}")


def _metric(key: str | int | None, experiment: Experiment) -> str:
    known = [metric.key for metric in experiment.metrics]
    if (key := known[0] if key is None else _text(key, "metric")) in known:
        return key
    raise _RefusedError(
        "metric", f"{experiment.key} has no metric {key!r}, only {', '.join(known)}"
    )


def _details(**given: Any) -> str:
    details = _encode({name: value for name, value in given.items() if value is not None})
    if len(details) > MAX_DETAILS_BYTES:
        name = "attributes" if given["attributes"] else "text"
        raise _RefusedError(name, f"an event's details are at most {MAX_DETAILS_BYTES:,} bytes")
    return details.decode()


def _digest(sent: Sent) -> int:
    return int.from_bytes(blake2b(_encode_sorted(sent), digest_size=8).digest(), signed=True)
