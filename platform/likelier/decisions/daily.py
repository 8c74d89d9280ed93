"""The deciding metric over time, by the UTC day and hour of exposure."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from itertools import accumulate
from typing import Any

from sqlalchemy import Connection, Select, bindparam, select

from likelier import clock
from likelier.counting.tally import DAY, HOUR
from likelier.experiments.model import Experiment
from likelier.store import Database
from likelier.store.bulk import among
from likelier.store.tables.counts import beta_states, timed_counts

# By the second at which the day starts, oldest first: (successes, failures) for each variant.
Days = dict[int, list[tuple[int, int]]]

_timed, _state = timed_counts.c, beta_states.c
_NOT_VOIDED = (_timed.successes != 0) | (_timed.failures != 0)
_DAYS = select(
    *_timed["experiment_id", "metric", "start", "variant", "successes", "failures"]
).where(
    among(_timed.experiment_id, bindparam("ids")),
    among(_timed.metric, bindparam("metrics")),
    _timed.span == DAY,
    _NOT_VOIDED,
)


def _hours() -> Select[*tuple[Any, ...]]:
    series = (
        select(_state.experiment_id, _state.metric)
        .where(among(_state.experiment_id, bindparam("ids")))
        .where(among(_state.metric, bindparam("metrics")))
        .distinct()
        .subquery()
    )
    hour = select(_timed.start).limit(1)
    hour = hour.where(_timed.experiment_id == series.c.experiment_id, _timed.span == HOUR)
    hour = hour.where(_timed.metric == series.c.metric, _NOT_VOIDED)
    ends = (hour.order_by(order).scalar_subquery() for order in (_timed.start, _timed.start.desc()))
    return select(series, *ends)


_HOURS = _hours()
_FIRST_HOUR = (
    select(_timed.start)
    .where(_timed.experiment_id == bindparam("id"), _timed.metric == bindparam("metric"))
    .where(_timed.span == HOUR, _timed.start >= bindparam("day"), _NOT_VOIDED)
    .order_by(_timed.start)
    .limit(1)
)
_STRAY = 0.05  # of the busiest day's trials


def by_day(database: Database, experiment: Experiment) -> dict[date, list[tuple[int, int]]]:
    """Each day's (successes, failures) for each variant, pending units included."""
    with database.read() as connection:
        days = load_days(connection, [experiment])[experiment.id]
    return {clock.from_micros(start * clock.SECOND).date(): day for start, day in days.items()}


def load_days(connection: Connection, experiments: Sequence[Experiment]) -> dict[int, Days]:
    places = {
        (experiment.id, experiment.metrics[0].key, variant.key): (index, len(experiment.variants))
        for experiment in experiments
        for index, variant in enumerate(experiment.variants)
    }
    found: dict[int, Days] = defaultdict(dict)
    rows = connection.execute(_DAYS, _deciding(experiments)).all()
    for experiment_id, metric, start, variant, successes, failures in rows:
        if place := places.get((experiment_id, metric, variant)):
            index, variants = place
            days = found[experiment_id]
            if start not in days:
                days[start] = [(0, 0)] * variants
            days[start][index] = successes, failures
    return {e.id: dict(sorted(found[e.id].items())) for e in experiments}


def load_hours(
    connection: Connection, experiments: Sequence[Experiment]
) -> dict[int, tuple[int, int]]:
    """The seconds at which the first and the last hour with trials start."""
    deciding = {experiment.id: experiment.metrics[0].key for experiment in experiments}
    return {
        experiment_id: (first, last)
        for experiment_id, metric, first, last in connection.execute(_HOURS, _deciding(experiments))
        if first is not None and metric == deciding[experiment_id]
    }


def launch_hour(connection: Connection, experiment: Experiment, days: Days, first: int) -> int:
    """When traffic began. A tester's visit or a wrong clock must not make a day pass for a week."""
    trials = [sum(map(sum, day)) for day in days.values()]
    strays = _STRAY * max(trials, default=0)
    so_far = zip(days, accumulate(trials), strict=True)
    day = next((start for start, seen in so_far if seen >= strays), first)
    if day <= first:
        return first
    given = {"id": experiment.id, "metric": experiment.metrics[0].key, "day": day}
    return connection.scalar(_FIRST_HOUR, given) or day


def _deciding(experiments: Sequence[Experiment]) -> dict[str, Any]:
    return {"ids": [e.id for e in experiments], "metrics": {e.metrics[0].key for e in experiments}}
