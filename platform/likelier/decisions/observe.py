"""Reads from SQL what the decision rule needs, for many experiments at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from likelier import clock
from likelier.counting.tally import DAY, HOUR
from likelier.decisions import daily, windows
from likelier.decisions.documents import Excluded
from likelier.experiments.catalog import Scope
from likelier.experiments.model import Experiment, Metric
from likelier.stats.inputs import Counts, MetricCounts, Observed, Rule
from likelier.store.bulk import among
from likelier.store.tables.counts import beta_states, progress

LIVE_MIN_DAYS = 7
# Seconds without a new trial before events count as having stopped. Counts and totals often come
# from a nightly job.
QUIET_UNITS, QUIET_COUNTS = DAY, 2 * DAY
_FAR = 2**62  # past any real time: what an open end and a draft's start are written as

_STATES = select(
    *beta_states.c["experiment_id", "metric", "variant", "successes", "failures", "junk"]
).where(among(beta_states.c.experiment_id, bindparam("ids")))
_PROGRESS = select(progress).where(among(progress.c.experiment_id, bindparam("ids")))

States = Mapping[tuple[int, str, str], Counts]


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
    ids = {"ids": [experiment.id for experiment in experiments]}
    states = {
        (experiment_id, metric, variant): Counts(successes, failures, 0, junk)
        for experiment_id, metric, variant, successes, failures, junk in connection.execute(
            _STATES, ids
        )
    }
    counters = {row.experiment_id: row for row in connection.execute(_PROGRESS, ids)}
    days, hours = (
        daily.load_days(connection, experiments),
        daily.load_hours(connection, experiments),
    )
    return [
        _observe_one(connection, e, states, counters[e.id], days[e.id], hours.get(e.id), now)
        for e in experiments
    ]


def before_any_data(experiment: Experiment) -> Observation:
    nothing = [Counts(0, 0)] * len(experiment.variants)
    metrics = [_metric_counts(metric, nothing) for metric in experiment.metrics]
    rule = _rule(experiment, has_units=False)
    return Observation(experiment, Observed(experiment.variant_keys, metrics), rule)


def _observe_one(
    connection: Connection,
    experiment: Experiment,
    states: States,
    counters: Row[Any],
    days: daily.Days,
    hours: tuple[int, int] | None,
    now: datetime,
) -> Observation:
    scope, micros = Scope.of(experiment), clock.to_micros(now)
    has_units = counters.unit_events > 0
    due = [scope.start, scope.end + 1]

    metrics, closed_until = [], []
    for metric in experiment.metrics:
        counts = [states[experiment.id, metric.key, key] for key in experiment.variant_keys]
        second = None
        if has_units and (window := scope.windows[metric.key]) is not None:
            # After the end no conversion counts, so a window still open then never closes.
            second = (min(micros, scope.end) - window) // clock.SECOND
            held, first = windows.exposed_after(connection, experiment.id, metric.key, second)
            counts = [
                _hold_back(state, *held.get(key, (0, 0)))
                for key, state in zip(experiment.variant_keys, counts, strict=True)
            ]
            if first is not None:
                due.append(first * clock.SECOND + window)
        metrics.append(_metric_counts(metric, counts))
        closed_until.append(second)

    span_days = None
    if hours and not (experiment.imported and hours[0] == hours[1]):  # a file without times
        hours = daily.launch_hour(connection, experiment, days, hours[0]), hours[1]
        last = hours[1] if closed_until[0] is None else min(hours[1], closed_until[0])
        span_days = max(last - hours[0], 0) / DAY
    if closed_until[0] is not None:
        days = {start: day for start, day in days.items() if start + DAY <= closed_until[0]}

    arriving = daily_units = None
    if hours and experiment.is_live(now):
        quiet_at = (hours[1] + HOUR + (QUIET_UNITS if has_units else QUIET_COUNTS)) * clock.SECOND
        arriving = micros < quiet_at
        due.append(quiet_at)
        if arriving and hours[1] > hours[0]:
            units = sum(sum(counts[:3]) for counts in metrics[0].counts)
            daily_units = units * DAY / (max(micros / clock.SECOND, hours[1]) - hours[0])

    observed = Observed(
        experiment.variant_keys,
        metrics,
        conflicted=counters.conflicted if has_units else None,
        reassigned=counters.reassigned,
        days=list(days.values()),
        span_days=span_days,
        arriving=arriving,
    )
    return Observation(
        experiment,
        observed,
        _rule(experiment, has_units=has_units),
        counters.version,
        Excluded(*(getattr(counters, name) for name in Excluded.__struct_fields__)),
        daily_units,
        min((at for at in due if micros < at <= scope.end + 1 and at < _FAR), default=None),
    )


def _hold_back(state: Counts, successes: int, failures: int) -> Counts:
    """Early successes are held back too, or merely faster conversion would win."""
    pending = successes + failures
    return Counts(state.successes - successes, state.failures - failures, pending, state.junk)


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
