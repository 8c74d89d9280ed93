"""The rule for running totals: the one with the latest time stands."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from sqlalchemy import Connection, func, literal_column, select

from likelier.counting.event import Event, read_events
from likelier.store.tables.log import live_events

Series = tuple[int, str, str]  # experiment, metric and variant


def by_series(events: Iterable[Event]) -> dict[Series, list[Event]]:
    series = defaultdict(list)
    for event in events:
        if event.type == "totals":
            series[event.experiment_id, event.metric, event.variant].append(event)
    return series


def steps(series: Iterable[Event]) -> Iterator[tuple[int, int, int]]:
    """When one series changed, and by how many successes and failures."""
    successes = failures = 0
    # Of two with one time the larger stands, so that arrival order never matters.
    for event in sorted(series, key=lambda e: (e.time, e.successes + e.failures, e.successes)):
        yield event.time, event.successes - successes, event.failures - failures
        successes, failures = event.successes, event.failures


def neighbours(connection: Connection, series: Series, time: int) -> list[Event]:
    """The logged totals whose steps a change at this time could alter, and the one before."""
    log = live_events.c
    experiment_id, metric, variant = series
    same = (
        log.type == literal_column("'totals'"),  # a partial index needs the literal
        log.experiment_id == experiment_id,
        log.metric == metric,
        log.variant == variant,
    )
    last_before = select(log.time).where(*same, log.time < time).order_by(log.time.desc()).limit(1)
    since = func.coalesce(last_before.correlate(None).scalar_subquery(), 0)
    return read_events(connection, select(live_events).where(*same, log.time >= since))
