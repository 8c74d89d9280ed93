"""A whole experiment as JSON Lines: a head, one event on each line, and an end."""

from collections.abc import Iterable, Iterator
from typing import Literal

import msgspec
from sqlalchemy import Connection, delete, insert, select

from likelier.decisions.documents import Point, Results, decode_point, decode_results, encode
from likelier.experiments.model import Experiment
from likelier.files.exports.logged import Logged
from likelier.files.reading.sources import Source
from likelier.stats.results import Peeks
from likelier.store.bulk import insert_rows
from likelier.store.tables.experiments import looks_at_stop
from likelier.store.tables.looks import looks, results
from likelier.validation import Time

_ENCODER = msgspec.json.Encoder()


class PastLook(msgspec.Struct):
    number: int
    changed: bool
    point: Point


class LatestLook(msgspec.Struct):
    """What the next look builds on, so that the peeking so far is not forgotten."""

    number: int
    verdict_since: Time
    peeks: Peeks
    results: Results


class Head(msgspec.Struct):
    format: Literal["likelier-experiment-1"]
    experiment: Experiment
    look_at_stop: Results | None
    latest_look: LatestLook | None
    history: list[PastLook]

    def __post_init__(self) -> None:
        """What a definition's own checks do not cover, and no look could work with."""
        split, prior = self.experiment.expected_weights, self.experiment.lift_prior
        if split and (len(split) != len(self.experiment.variants) or min(split) <= 0):
            raise ValueError("expected_weights needs a number above 0 for each variant")
        if prior and not (
            len(prior.scales) == len(prior.weights) > 0
            and min(prior.scales) > 0
            and min(prior.weights) >= 0 < sum(prior.weights)
        ):
            raise ValueError("lift_prior needs a weight for each of its scales, all positive")


class End(msgspec.Struct, forbid_unknown_fields=True):
    """Without it, a download that was cut short would load as a smaller experiment."""

    events: int


def is_archive(source: Source) -> bool:
    with source.open() as file:
        return b'"likelier-experiment-' in file.read(100)


def lines(
    connection: Connection, experiment: Experiment, pages: Iterable[list[Logged]]
) -> Iterator[bytes]:
    yield _ENCODER.encode_lines([_head(connection, experiment)])
    events = 0
    for page in pages:
        events += len(page)
        yield _ENCODER.encode_lines(page)
    yield _ENCODER.encode_lines([End(events)])


def restore_looks(connection: Connection, head: Head, experiment: Experiment) -> None:
    for table in (looks, results, looks_at_stop):
        connection.execute(delete(table).where(table.c.experiment_id == experiment.id))
    if seen := head.look_at_stop:
        kept = insert(looks_at_stop).values(experiment_id=experiment.id, document=encode(seen))
        connection.execute(kept)
    if not (latest := head.latest_look):
        return
    past = {look.number: look for look in head.history if 0 < look.number <= latest.number}
    rows = [(experiment.id, n, look.changed, encode(look.point)) for n, look in past.items()]
    insert_rows(connection, looks, rows)
    connection.execute(
        insert(results).values(
            experiment_id=experiment.id,
            version=-1,  # of no counts here, so that a look is due
            computed_at=latest.results.computed_at,
            number=latest.number,
            verdict=latest.results.verdict,
            leader=latest.results.leader,
            verdict_since=latest.verdict_since,
            peeks=encode(latest.peeks),
            point=encode(Point.of(latest.results)),
            document=encode(latest.results),
        )
    )


def _head(connection: Connection, experiment: Experiment) -> Head:
    seen, stored, past = (
        connection.execute(select(table).where(table.c.experiment_id == experiment.id)).all()
        for table in (looks_at_stop, results, looks)
    )
    latest = None
    for row in stored:
        peeks = msgspec.json.decode(row.peeks, type=Peeks)
        latest = LatestLook(row.number, row.verdict_since, peeks, decode_results(row.document))
    return Head(
        "likelier-experiment-1",
        experiment,
        decode_results(seen[0].document) if seen else None,
        latest,
        [PastLook(row.number, row.changed, decode_point(row.point)) for row in sorted(past)],
    )
