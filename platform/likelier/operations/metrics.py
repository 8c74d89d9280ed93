"""Prometheus metrics. They come from SQL, so every worker and host reports the same."""

from collections.abc import Iterator, Mapping
from typing import Any, get_args

from sqlalchemy import ColumnElement, Connection, func, select

from likelier import clock
from likelier.counting import lag
from likelier.experiments.model import Status
from likelier.stats.results import Verdict
from likelier.store import Database
from likelier.store.tables.counts import experiment_counters
from likelier.store.tables.experiments import experiments
from likelier.store.tables.leases import leases
from likelier.store.tables.log import batches, refusals
from likelier.store.tables.looks import results


def exposition(database: Database) -> str:
    with database.read() as connection:
        return "".join(_families(connection))


def _families(connection: Connection) -> Iterator[str]:
    now = {"now": clock.now_micros()}

    def one(figure: ColumnElement[Any], *where: ColumnElement[bool]) -> dict[str, float]:
        return {"": connection.scalar(select(figure).where(*where), now) or 0}

    def by(column: Any, values: Any, *where: ColumnElement[bool]) -> dict[str, float]:
        query = select(column, func.count()).where(*where).group_by(column)
        found: dict[str, int] = dict(connection.execute(query).all())
        return {f'{{{column.name}="{value}"}}': found.get(value, 0) for value in get_args(values)}

    running = results.c.experiment_id == experiments.c.id, experiments.c.status == "running"
    stale = results.c.experiment_id == experiment_counters.c.experiment_id
    stale &= (results.c.version != experiment_counters.c.version) | lag.IS_WAITING
    named, waiting = experiment_counters.c.events, lag.events_waiting(connection)
    started = {
        f'{{task="{job}"}}': at / clock.SECOND
        for job, at in connection.execute(select(leases.c.job, leases.c.started_at))
    }
    for name, meaning, samples in (
        ("batches_total", "Requests and imports stored", one(func.max(batches.c.id))),
        ("refusals_total", "Refused events listed", one(func.max(refusals.c.id))),
        ("experiment_events", "Standing events that name an experiment", one(func.sum(named))),
        ("uncounted_events", "Events that wait for the counter", {"": waiting}),
        ("counter_lag_seconds", "The age of its oldest work", {"": lag.lag(connection).seconds}),
        ("experiments", "Experiments", by(experiments.c.status, Status)),
        ("verdicts", "Running experiments", by(results.c.verdict, Verdict, *running)),
        ("stale_results", "Experiments that await a look", one(func.count(), stale)),
        ("task_started_timestamp_seconds", "When each scheduled task last started", started),
    ):
        yield _family(f"likelier_{name}", meaning, samples)


def _family(name: str, meaning: str, samples: Mapping[str, float]) -> str:
    kind = "counter" if name.endswith("_total") else "gauge"
    lines = (f"{name}{labels} {value}\n" for labels, value in samples.items())
    return f"# HELP {name} {meaning}\n# TYPE {name} {kind}\n{''.join(lines)}"
