"""The deciding metric over time, by the UTC day and hour of exposure."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from itertools import accumulate
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Connection, Select, bindparam, case, func, select

from likelier import clock
from likelier.experiments.model import Experiment
from likelier.store import Database
from likelier.store.bulk import among, fetch_rows
from likelier.store.tables.counts import cells, hourly_units
from likelier.store.tables.experiments import counted_metrics

HOURS_A_DAY = clock.DAY // clock.HOUR


class Day(NamedTuple):
    counts: list[tuple[int, int]]  # (successes, failures) for each variant
    open_windows: set[str]  # the variants in which some of its units are pending


Days = dict[int, Day]  # by the number of days since 1970, oldest first

_cell, _hourly, _metric = cells.c, hourly_units.c, counted_metrics.c
_DAY = _cell.experiment_id, _cell.metric, _cell.day, _cell.variant
_DAYS = (
    select(
        *_DAY,
        func.sum(_cell.successes).cast(BigInteger).label("successes"),
        func.sum(_cell.units).cast(BigInteger).label("units"),
        func.max(case((_cell.pending, 1), else_=0)).label("pending"),
    )
    .where(among(_cell.experiment_id, bindparam("ids")), among(_cell.metric, bindparam("metrics")))
    .where((_cell.units != 0) | (_cell.successes != 0))
    .group_by(*_DAY)
)


def _hours() -> Select[*tuple[Any, ...]]:
    hour = select(_hourly.hour).limit(1).where(_hourly.units != 0)
    hour = hour.where(
        _hourly.experiment_id == _metric.experiment_id, _hourly.metric == _metric.metric
    )
    ends = (hour.order_by(order).scalar_subquery() for order in (_hourly.hour, _hourly.hour.desc()))
    return select(_metric.experiment_id, _metric.metric, *ends).where(
        among(_metric.experiment_id, bindparam("ids")), among(_metric.metric, bindparam("metrics"))
    )


_HOURS = _hours()
_FIRST_HOUR = (
    select(_hourly.hour)
    .where(_hourly.experiment_id == bindparam("id"), _hourly.metric == bindparam("metric"))
    .where(_hourly.hour >= bindparam("since"), _hourly.units != 0)
    .order_by(_hourly.hour)
    .limit(1)
)
_STRAY = 0.05  # of the busiest day's trials


def by_day(database: Database, experiment: Experiment) -> dict[date, list[tuple[int, int]]]:
    """Each day's (successes, failures) for each variant, pending units included."""
    with database.read() as connection:
        days = load_days(connection, [experiment])[experiment.id]
    return {
        clock.from_micros(number * clock.DAY).date(): day.counts for number, day in days.items()
    }


def load_days(connection: Connection, experiments: Sequence[Experiment]) -> dict[int, Days]:
    places = {
        (experiment.id, experiment.metrics[0].key, variant.key): (index, len(experiment.variants))
        for experiment in experiments
        for index, variant in enumerate(experiment.variants)
    }
    found: dict[int, Days] = defaultdict(dict)
    rows = fetch_rows(connection, _DAYS, **_deciding(experiments))
    for experiment_id, metric, number, variant, successes, units, pending in rows:
        if place := places.get((experiment_id, metric, variant)):
            index, variants = place
            days = found[experiment_id]
            if number not in days:
                days[number] = Day([(0, 0)] * variants, set())
            days[number].counts[index] = successes, units - successes
            if pending:
                days[number].open_windows.add(variant)
    return {e.id: dict(sorted(found[e.id].items())) for e in experiments}


def load_hours(
    connection: Connection, experiments: Sequence[Experiment]
) -> dict[int, tuple[int, int]]:
    """The first and the last hour with trials, in hours since 1970."""
    deciding = {experiment.id: experiment.metrics[0].key for experiment in experiments}
    return {
        experiment_id: (first, last)
        for experiment_id, metric, first, last in connection.execute(_HOURS, _deciding(experiments))
        if first is not None and metric == deciding[experiment_id]
    }


def launch_hour(connection: Connection, experiment: Experiment, days: Days, first: int) -> int:
    """When traffic began. A tester's visit or a wrong clock must not make a day pass for a week."""
    trials = [sum(map(sum, day.counts)) for day in days.values()]
    strays = _STRAY * max(trials, default=0)
    so_far = zip(days, accumulate(trials), strict=True)
    since = HOURS_A_DAY * next((number for number, seen in so_far if seen >= strays), 0)
    if since <= first:
        return first
    given = {"id": experiment.id, "metric": experiment.metrics[0].key, "since": since}
    return connection.scalar(_FIRST_HOUR, given) or since


def _deciding(experiments: Sequence[Experiment]) -> dict[str, Any]:
    return {"ids": [e.id for e in experiments], "metrics": {e.metrics[0].key for e in experiments}}
