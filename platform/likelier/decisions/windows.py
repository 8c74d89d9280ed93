"""Conversion windows: a unit is pending until its window has closed."""

from itertools import pairwise

from sqlalchemy import Connection, and_, bindparam, func, or_, select

from likelier.counting.tally import DAY, WINDOW_SPANS
from likelier.store.tables.counts import timed_counts

_timed = timed_counts.c
_METRIC = (_timed.experiment_id == bindparam("experiment"), _timed.metric == bindparam("metric"))

# Everything after a given second is the rest of its minute in seconds, the rest of its hour in
# minutes, the rest of its day in hours, and then whole days.
_RANGES = [
    and_(
        *_METRIC,
        _timed.span == span,
        _timed.start > bindparam("second"),
        _timed.start < bindparam(f"end_of_{larger}"),
    )
    for larger, span in pairwise(WINDOW_SPANS)
]
_LATER_DAYS = and_(*_METRIC, _timed.span == DAY, _timed.start > bindparam("second"))
_PENDING = (
    select(_timed.variant, func.sum(_timed.successes), func.sum(_timed.failures))
    .where(or_(_LATER_DAYS, *_RANGES))
    .group_by(_timed.variant)
)
_NEXT = (
    select(_timed.start)
    .where(*_METRIC, _timed.span == 1, _timed.start > bindparam("second"))
    .order_by(_timed.start)
    .limit(1)
)


def exposed_after(
    connection: Connection, experiment_id: int, metric: str, second: int
) -> tuple[dict[str, tuple[int, int]], int | None]:
    """Each variant's successes and failures among units exposed later, and when the first was."""
    given = {"experiment": experiment_id, "metric": metric, "second": second}
    if (first := connection.scalar(_NEXT, given)) is None:
        return {}, None
    ends = {f"end_of_{span}": second - second % span + span for span in WINDOW_SPANS[:-1]}
    rows = connection.execute(_PENDING, given | ends)
    return {
        variant: (int(successes), int(failures)) for variant, successes, failures in rows
    }, first
