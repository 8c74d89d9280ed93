"""How far the counter is behind the log."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, null, select, union_all

from likelier import clock
from likelier.experiments.counting_rules import CountingRules
from likelier.experiments.model import Experiment
from likelier.store.tables.counts import counter_state, experiment_counters, trials
from likelier.store.tables.log import backlog

STUCK_AFTER = 120 * clock.SECOND  # without a finished round, while there is work
_USUAL = 10 * clock.SECOND  # at most, from an event to its count

_counters = experiment_counters.c
_being_imported = select(backlog.c.experiment_id).where(backlog.c.experiment_id.is_not(None))

# The cells of any other experiment hold part of an import, or part of a recount.
SETTLED = select(_counters.experiment_id).where(
    _counters.recount_asked_at.is_(None), _counters.experiment_id.not_in(_being_imported)
)

_OLDEST = select(
    select(backlog.c.queued_at).order_by(backlog.c.id).limit(1).scalar_subquery(),
    select(func.min(trials.c.due_at)).where(trials.c.due_at <= bindparam("now")).scalar_subquery(),
    select(func.min(_counters.recount_asked_at)).scalar_subquery(),
    counter_state.c.published_at,
    counter_state.c.rebuild,
)


_is_due = trials.c.due_at <= bindparam("now")
_WAITING = union_all(
    select(
        backlog.c.experiment_id, func.min(backlog.c.earliest), func.min(backlog.c.queued_at)
    ).group_by(backlog.c.experiment_id),
    select(null(), func.min(trials.c.due_at), func.min(trials.c.due_at)).where(_is_due),
)


class Lag(NamedTuple):
    has_work: bool
    seconds: float  # for which the oldest of it has waited
    is_stuck: bool


def lag(connection: Connection) -> Lag:
    now = clock.now_micros()
    *since, published_at, rebuild = connection.execute(_OLDEST, {"now": now}).one()
    waited = [max(now - each, 0) for each in since if each is not None]
    oldest = max(waited, default=0)
    stuck = min(oldest, now - published_at) > STUCK_AFTER
    return Lag(bool(waited or rebuild), oldest / clock.SECOND, stuck)


def waiting_for_counter(connection: Connection, experiments: Sequence[Experiment]) -> set[int]:
    """Those whose counts the backlog, or a window that has closed, may yet change."""
    now, waiting = clock.now_micros(), set()
    for imported_into, earliest, queued_at in connection.execute(_WAITING, {"now": now}):
        if imported_into:
            waiting.add(imported_into)
        elif earliest is not None:
            # A new alias can change even one that has ended. That is too rare to say each time.
            since = earliest if now - queued_at < _USUAL else 0
            live = (each for each in experiments if not each.imported)
            waiting.update(each.id for each in live if since <= CountingRules.of(each).end)
    return waiting


def events_waiting(connection: Connection) -> int:
    return int(connection.scalar(select(func.sum(backlog.c.stop - backlog.c.start))) or 0)
