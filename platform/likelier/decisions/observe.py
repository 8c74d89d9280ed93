"""Reads from SQL what the decision rule needs, for many experiments at once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Connection, Row, bindparam, func, select

from likelier import clock
from likelier.decisions import daily
from likelier.decisions.documents import Excluded
from likelier.event_log import kinds
from likelier.experiments.counting_rules import CountingRules
from likelier.experiments.model import Experiment, Metric
from likelier.stats.inputs import Counts, MetricCounts, Observed, Rule
from likelier.store.bulk import among
from likelier.store.tables.counts import cells, experiment_counters, trials
from likelier.store.tables.filed import shared_ids

LIVE_MIN_DAYS = 7
# How long without a new trial before events count as having stopped. Counts and totals often come
# from a nightly job.
QUIET_UNITS, QUIET_COUNTS = clock.DAY, 2 * clock.DAY
_FAR = 2**62  # past any real time: what an open end and a draft's start are written as

_SERIES = cells.c["experiment_id", "metric", "variant", "pending"]
_SUMMED = cells.c["units", "successes", "junk", "before_exposure", "conflicted", "reassigned"]
_SUMS = (
    select(*_SERIES, *(func.sum(each).cast(BigInteger).label(each.name) for each in _SUMMED))
    .where(among(cells.c.experiment_id, bindparam("ids")))
    .group_by(*_SERIES)
)
_COUNTERS = select(experiment_counters).where(
    among(experiment_counters.c.experiment_id, bindparam("ids"))
)
_SHARED_IDS = (
    select(trials.c.experiment_id, shared_ids)
    .join_from(shared_ids, trials, trials.c.person == shared_ids.c.person)
    .where(trials.c.person.in_(select(shared_ids.c.person).correlate(None)))
    .order_by(shared_ids.c.aliases)
)


@dataclass(frozen=True, slots=True)
class _Stored:
    """What SQL holds of one experiment."""

    sums: Sequence[Row[Any]]  # for each metric and variant, with pending units apart
    counters: Row[Any]
    has_units: bool
    days: daily.Days
    hours: tuple[int, int] | None
    shared_id: tuple[str, int] | None


@dataclass(frozen=True, slots=True)
class Observation:
    experiment: Experiment
    observed: Observed
    rule: Rule
    version: int = 0
    excluded: Excluded = field(default_factory=Excluded)
    daily_units: float | None = None  # while events are arriving
    due_at: int | None = None  # when the clock alone may change the answer


def observe(
    connection: Connection, experiments: Sequence[Experiment], now: datetime
) -> list[Observation]:
    ids = [experiment.id for experiment in experiments]
    sums = defaultdict(list)
    for row in connection.execute(_SUMS, {"ids": ids}):
        sums[row.experiment_id].append(row)
    counters = {row.experiment_id: row for row in connection.execute(_COUNTERS, {"ids": ids})}
    shared = {each: (person, aliases) for each, person, aliases in connection.execute(_SHARED_IDS)}
    held = kinds.held(connection, ids)
    days, hours = (
        daily.load_days(connection, experiments),
        daily.load_hours(connection, experiments),
    )
    stored = {
        i: _Stored(
            sums[i], counters[i], held.get(i) == "units", days[i], hours.get(i), shared.get(i)
        )
        for i in ids
    }
    return [_observe_one(connection, each, stored[each.id], now) for each in experiments]


def before_any_data(experiment: Experiment) -> Observation:
    nothing = [Counts(0, 0)] * len(experiment.variants)
    metrics = [_metric_counts(metric, nothing) for metric in experiment.metrics]
    rule = _rule(experiment, has_units=False)
    return Observation(experiment, Observed(experiment.variant_keys, metrics), rule)


def _observe_one(
    connection: Connection, experiment: Experiment, stored: _Stored, now: datetime
) -> Observation:
    rules, micros = CountingRules.of(experiment), clock.to_micros(now)
    has_units, hours = stored.has_units, stored.hours
    due = [rules.start, rules.end + 1]

    by_series = defaultdict(list)
    for row in stored.sums:
        by_series[row.metric, row.variant].append(row)
    metrics = [
        _metric_counts(metric, [_counts(by_series[metric.key, v]) for v in experiment.variant_keys])
        for metric in experiment.metrics
    ]
    deciding = [row for row in stored.sums if row.metric == experiment.metrics[0].key]
    conflicted = sum(row.conflicted for row in deciding)

    span_days = None
    if hours and not (experiment.imported and hours[0] == hours[1]):  # a file without times
        hours = daily.launch_hour(connection, experiment, stored.days, hours[0]), hours[1]
        last = hours[1] * clock.HOUR
        if has_units and (window := rules.windows[experiment.metrics[0].key]):
            last = min(last, min(micros, rules.end) - window)  # later units are pending
        span_days = max(last - hours[0] * clock.HOUR, 0) / clock.DAY

    arriving = daily_units = None
    if hours and experiment.is_live(now):
        first, last = (hour * clock.HOUR for hour in hours)
        quiet_at = last + clock.HOUR + (QUIET_UNITS if has_units else QUIET_COUNTS)
        arriving = micros < quiet_at
        due.append(quiet_at)
        if arriving and last > first:
            units = sum(row.units for row in deciding)
            daily_units = units * clock.DAY / (max(micros, last) - first)

    observed = Observed(
        experiment.variant_keys,
        metrics,
        conflicted=conflicted if has_units else None,
        reassigned=sum(row.reassigned for row in deciding),
        shared_id=stored.shared_id,
        days=[day.counts for day in stored.days.values() if not day.open_windows],
        span_days=span_days,
        arriving=arriving,
    )
    excluded = Excluded(
        conflicted=conflicted,
        junk=stored.counters.crawlers + sum(row.junk for row in stored.sums),
        before_exposure=sum(row.before_exposure for row in stored.sums),
        outside_period=stored.counters.outside_period,
    )
    return Observation(
        experiment,
        observed,
        _rule(experiment, has_units=has_units),
        stored.counters.version,
        excluded,
        daily_units,
        min((at for at in due if micros < at <= rules.end + 1 and at < _FAR), default=None),
    )


def _counts(sums: Sequence[Row[Any]]) -> Counts:
    """Pending units' successes are held back too, or merely faster conversion would win."""
    successes = sum(row.successes for row in sums if not row.pending)
    units, pending = sum(row.units for row in sums), sum(row.units for row in sums if row.pending)
    return Counts(successes, units - pending - successes, pending, sum(row.junk for row in sums))


def _metric_counts(metric: Metric, counts: Sequence[Counts]) -> MetricCounts:
    prior = metric.prior.alpha, metric.prior.beta
    return MetricCounts(metric.key, counts, prior, metric.goal, metric.guardrail)


def _rule(experiment: Experiment, *, has_units: bool) -> Rule:
    min_days = experiment.min_days
    if min_days is None:
        min_days = LIVE_MIN_DAYS if has_units and not experiment.imported else 0
    return Rule(
        threshold=experiment.threshold,
        min_trials=experiment.min_trials,
        min_lift=experiment.min_lift,
        min_days=min_days,
        weights=experiment.expected_split,
        lift_prior=experiment.lift_prior,
    )
