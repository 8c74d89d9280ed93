"""Runs the rounds: in the background, and for whoever cannot go on until they are done."""

import math
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress

from sqlalchemy import ColumnElement, Connection, exists, func, or_, select, true

from likelier import clock
from likelier.counting import rounds
from likelier.counting.lag import STUCK_AFTER, lag
from likelier.counting.turn import LeaseLostError, Turn
from likelier.errors import UnavailableError
from likelier.store import Database, leases
from likelier.store.bulk import among
from likelier.store.tables.counts import counter_state, experiment_counters, trials
from likelier.store.tables.log import backlog

JOB = "counter"
EVERY = 1  # second, at most, from the start of one background round to that of the next
_LEASE = 5 * clock.SECOND  # short, since looks wait for it when its holder has died
_POLL = 0.02  # seconds


def keep_up(database: Database) -> None:
    """A round, if there is work and nobody else is at it."""
    with database.read() as connection:
        if not lag(connection).has_work:
            return
    with _turn(database, EVERY) as turn:
        if turn:
            rounds.run(turn, clock.now_micros())


def catch_up(
    database: Database,
    experiments: Collection[int] | None = (),
    *,
    patience: float = math.inf,
    on_round: Callable[[], object] = lambda: None,
) -> None:
    """Returns once every request acknowledged so far is counted, by this caller or by another.

    It waits for the imports and recounts of these `experiments` too or, for None, of all. It
    raises UnavailableError after `patience` seconds, or if the counter is stuck.
    """

    def chosen(experiment_id: ColumnElement[int]) -> ColumnElement[bool]:
        return true() if experiments is None else among(experiment_id, experiments)

    with database.read() as connection:
        last = connection.scalar(select(func.max(backlog.c.id))) or 0
    queued, counters = backlog.c, experiment_counters.c
    is_behind = or_(
        exists().where(
            queued.id <= last, queued.experiment_id.is_(None) | chosen(queued.experiment_id)
        ),
        exists().where(trials.c.due_at <= clock.now_micros()),
        exists().where(counters.recount_asked_at.is_not(None), chosen(counters.experiment_id)),
        counter_state.c.rebuild,
    )
    state = select(is_behind, counter_state.c.published_at)
    seen, stuck_at, deadline = None, 0.0, time.monotonic() + patience
    while True:
        with database.read() as connection:
            behind, published_at = connection.execute(state).one()
        if not behind:
            return
        if published_at != seen:
            seen, stuck_at = published_at, time.monotonic() + STUCK_AFTER / clock.SECOND
            on_round()
        if time.monotonic() > min(stuck_at, deadline):
            raise UnavailableError("The counter has not reached the latest events")
        with _turn(database) as turn:
            if turn:
                rounds.run(turn, clock.now_micros())
            else:
                time.sleep(_POLL)


@contextmanager
def between_rounds(database: Database) -> Iterator[tuple[Connection, int]]:
    """A snapshot in which no round is under way, and the time up to which windows are closed."""
    with ExitStack() as stack:
        while True:
            catch_up(database, None)
            with _turn(database) as turn:
                if turn:
                    rounds.run(turn, now := clock.now_micros())
                    connection = stack.enter_context(database.read(bulk=True))
                    if not connection.scalar(select(exists().where(trials.c.due_at <= now))):
                        break
            stack.close()
            time.sleep(_POLL)
        yield connection, now


@contextmanager
def _turn(database: Database, every: float = 0) -> Iterator[Turn | None]:
    with leases.claim(database, JOB, every, _LEASE) as lease, suppress(LeaseLostError):
        yield lease and Turn(database, lease)
