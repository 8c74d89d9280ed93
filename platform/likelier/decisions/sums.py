"""Reads many experiments' cells at once, and adds them up as the statistics want them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import BigInteger, Connection, Row, bindparam, func, select

from likelier import clock
from likelier.counting import amounts
from likelier.decisions import daily
from likelier.event_log import kinds
from likelier.experiments.counting_rules import revenue_counted_as
from likelier.experiments.model import Experiment, Metric
from likelier.stats.inputs import Counts, MetricCounts, MetricSums, ObservedMetric, Sums
from likelier.store.bulk import among
from likelier.store.tables.counts import cells, experiment_counters, trials
from likelier.store.tables.filed import event_names, shared_ids

_MISSED = 10  # events that later units should have had, before their absence is no accident

_cell, _counters = cells.c, experiment_counters.c
_SERIES = _cell["experiment_id", "metric", "variant", "pending"]
_SUMMED = (column for column in cells.columns if not column.primary_key)
_CELLS = (
    select(*_SERIES, *(func.sum(each).cast(BigInteger).label(each.name) for each in _SUMMED))
    .where(among(_cell.experiment_id, bindparam("ids")))
    .group_by(*_SERIES)
)
_COUNTERS = select(*_counters["experiment_id", "version", "crawlers", "outside_period"]).where(
    among(_counters.experiment_id, bindparam("ids"))
)
_SHARED_IDS = (
    select(trials.c.experiment_id, shared_ids)
    .join_from(shared_ids, trials, trials.c.person == shared_ids.c.person)
    .where(trials.c.person.in_(select(shared_ids.c.person).correlate(None)))
    .order_by(shared_ids.c.aliases)
)
_LATEST = select(event_names.c.name, event_names.c.latest_time).where(
    among(event_names.c.name, bindparam("names"))
)


@dataclass(slots=True)
class Stored:
    """What SQL holds of one experiment."""

    version: int = 0
    crawlers: int = 0
    outside_period: int = 0
    has_units: bool = False
    cells: list[Row[Any]] = field(default_factory=list)  # over all days, with pending units apart
    # By metric and variant, and then by day.
    amounts: dict[tuple[str, str], dict[int, list[int]]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    days: daily.Days = field(default_factory=dict)
    hours: tuple[int, int] | None = None
    shared_id: tuple[str, int] | None = None
    latest_times: dict[str, int] = field(default_factory=dict)  # by the event's name


def load(connection: Connection, experiments: Sequence[Experiment]) -> dict[int, Stored]:
    ids = [experiment.id for experiment in experiments]
    found = {
        each: Stored(*numbers) for each, *numbers in connection.execute(_COUNTERS, {"ids": ids})
    }
    for row in connection.execute(_CELLS, {"ids": ids}):
        found[row.experiment_id].cells.append(row)
    for (experiment_id, metric, day, variant), sums in amounts.load(connection, ids).items():
        found[experiment_id].amounts[metric, variant][day] = sums
    shared = {each: (person, aliases) for each, person, aliases in connection.execute(_SHARED_IDS)}
    names = {metric.event for experiment in experiments for metric in experiment.metrics}
    latest_times: dict[str, int] = dict(connection.execute(_LATEST, {"names": names}).all())
    held, days = kinds.held(connection, ids), daily.load_days(connection, experiments)
    hours = daily.load_hours(connection, experiments)
    for each, stored in found.items():
        stored.has_units, stored.shared_id = held.get(each) == "units", shared.get(each)
        stored.days, stored.hours, stored.latest_times = days[each], hours.get(each), latest_times
    return found


def metrics(
    experiment: Experiment, stored: Stored, *, arriving: bool = False
) -> list[ObservedMetric]:
    by_series = defaultdict(list)
    for row in stored.cells:
        by_series[row.metric, row.variant].append(row)

    def observed(metric: Metric, counted_as: str) -> ObservedMetric:
        rows = {key: by_series[counted_as, key] for key in experiment.variant_keys}
        every = [row for of_variant in rows.values() for row in of_variant]
        # Counts and totals say outright that there were none.
        seen = "successes", "junk", "before_exposure", "successes" if stored.has_units else "units"
        about: dict[str, Any] = {
            "goal": metric.goal,
            "guardrail": metric.guardrail,
            "has_events": any(getattr(row, name) for row in every for name in seen),
            "stopped": arriving and _has_stopped(metric, stored, every),
        }
        if metric.kind == "rate":
            prior = metric.prior.alpha, metric.prior.beta
            return MetricCounts(metric.key, list(map(_counts, rows.values())), prior, **about)
        sums = [_sums(rows[key], stored.amounts[counted_as, key]) for key in rows]
        if metric.kind != "count" and any(each.nonzero or each.valueless for each in sums):
            about["has_events"] = any(each.nonzero or each.n for each in sums)
        return MetricSums(
            metric.key, sums, metric.kind, automatic=metric not in experiment.metrics, **about
        )

    found = [observed(metric, metric.key) for metric in experiment.metrics]
    if stored.has_units and (revenue := experiment.revenue):
        found.append(observed(revenue, revenue_counted_as(experiment, revenue)))
    return found


def closed_days(experiment: Experiment, stored: Stored) -> list[Sequence[tuple[float, ...]]]:
    """The deciding metric on each day whose units' windows have all closed."""
    metric = experiment.metrics[0]
    days = {number: day.counts for number, day in stored.days.items() if not day.open_windows}
    if metric.kind == "rate":
        return list(days.values())

    def sums(number: int, variant: str, units: int) -> Sums:
        cell = stored.amounts[metric.key, variant].get(number)
        return Sums(units, **amounts.as_numbers([cell] if cell else []))

    return [
        [
            sums(number, key, sum(counts))
            for key, counts in zip(experiment.variant_keys, day, strict=True)
        ]
        for number, day in days.items()
    ]


def _counts(rows: Sequence[Row[Any]]) -> Counts:
    """Pending units' successes are held back too, or merely faster conversion would win."""
    successes = sum(row.successes for row in rows if not row.pending)
    units, pending = sum(row.units for row in rows), sum(row.units for row in rows if row.pending)
    return Counts(successes, units - pending - successes, pending, sum(row.junk for row in rows))


def _sums(rows: Sequence[Row[Any]], by_day: dict[int, list[int]]) -> Sums:
    counts, valueless = _counts(rows), sum(row.valueless for row in rows if not row.pending)
    numbers = amounts.as_numbers(by_day.values())
    return Sums(
        counts.units, **numbers, pending=counts.pending, junk=counts.junk, valueless=valueless
    )


def _has_stopped(metric: Metric, stored: Stored, rows: Sequence[Row[Any]]) -> bool:
    """Whether units have kept coming for a whole day since its last event, and had none."""
    if not stored.has_units or (latest := stored.latest_times.get(metric.event)) is None:
        return False
    last_day = latest // clock.DAY
    units = {number: sum(map(sum, day.counts)) for number, day in stored.days.items()}
    since = sum(of_day for number, of_day in units.items() if number > last_day)
    expected = since * sum(row.successes for row in rows) / max(sum(units.values()) - since, 1)
    return max(units, default=0) > last_day + 1 and expected >= _MISSED
