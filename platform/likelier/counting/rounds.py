"""One round of the counter: many short transactions, whose effect is published in the last.

So a look never sees half of a request, and live events never wait for long. If a counter dies, the
next one does the round again, and finds in the notes what had been done.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, case, delete, func, select, update

from likelier import clock
from likelier.counting import aliases, bare, filing, rebuild
from likelier.counting.lag import SETTLED
from likelier.counting.tally import mark_changed, update_beta_states
from likelier.counting.trials import count_again
from likelier.counting.turn import Turn, notes
from likelier.event_log.backlog import queued
from likelier.store.bulk import among, fetch_rows
from likelier.store.tables.counts import counter_state, experiment_counters, round_notes, trials
from likelier.store.tables.filed import person_exposures
from likelier.store.tables.log import backlog, events

# In a round, roughly. A larger one costs less for each event, and takes longer to show.
MOST_EVENTS = 1_000_000
_FILED_AT_ONCE = 100_000  # events, which are held in memory meanwhile
MOST_PEOPLE = 10_000  # whose windows have closed, and again in a recount

_counters = experiment_counters.c
_WAITING = (
    select(
        backlog.c.experiment_id.is_not(None).label("imported"),
        *backlog.c["id", "batch_id"],
        (backlog.c.stop - backlog.c.start).label("size"),
    )
    .order_by("imported", backlog.c.id)
    .limit(2 * MOST_EVENTS)
)
_LATEST_TIME = select(func.max(queued(events).c.time))
_DUE = (
    select(trials.c.person, trials.c.experiment_id)
    .where(trials.c.due_at <= bindparam("now"))
    .limit(bindparam("most"))
)
_RECOUNTS = select(*_counters["experiment_id", "recount_asked_at", "recounted_through"]).where(
    _counters.recount_asked_at.is_not(None)
)
_NEXT_PEOPLE = [
    select(table.c.person)
    .where(table.c.person > bindparam("after"), among(table.c.experiment_id + 0, bindparam("ids")))
    .distinct()
    .order_by(table.c.person)
    .limit(bindparam("most"))
    for table in (person_exposures, trials)
]


class _Recount(NamedTuple):
    """How far a recount came in this round."""

    asked_at: dict[int, int]  # by experiment
    through: str | None = None  # none once it is complete


def run(turn: Turn, now: int) -> None:
    rebuild.begin_if_asked(turn)
    with turn.database.read() as connection:
        parts, is_full = _next_changes(connection)
        ids = [each for part in parts for each in part]
        reach = filing.Reach(connection)
        latest_time = max(now, connection.scalar(_LATEST_TIME, {"ids": ids}) or 0)
    with turn.write() as connection:
        later = update(counter_state).where(counter_state.c.latest_time < latest_time)
        connection.execute(later.values(latest_time=latest_time))

    for part in parts:
        aliases.file_links(turn, part, reach)
        filing.file_events(turn, part, reach)
    _count_the_touched(turn, now)
    recount = _Recount({}) if is_full else _recount_some(turn, now)
    _publish(turn, ids, recount)


def _next_changes(connection: Connection) -> tuple[list[list[int]], bool]:
    """Rows of the backlog in parts, and whether more wait. Requests go first, and whole."""
    waiting = sorted(fetch_rows(connection, _WAITING))
    parts, requests, size = defaultdict(list), set(), 0
    for imported, change, batch_id, length in waiting:
        if size < MOST_EVENTS or batch_id in requests:
            parts[size // _FILED_AT_ONCE].append(change)
            size += length
            requests.add(None if imported else batch_id)
    return list(parts.values()), sum(map(len, parts.values())) < len(waiting)


def _count_the_touched(turn: Turn, now: int) -> None:
    """Those whose events have changed, and those whose conversion windows have closed."""
    with turn.database.read() as connection:
        left = notes(connection)
        due = fetch_rows(connection, _DUE, now=now, most=MOST_PEOPLE)
    people = {person for person, _ in due}.union(*(note.people for note in left))
    experiments = {each for _, each in due}.union(*(note.experiments for note in left))
    count_again(turn, people, experiments, now)


def _recount_some(turn: Turn, now: int) -> _Recount:
    """Goes on through the people of the edited experiments that are furthest behind."""
    with turn.database.read() as connection:
        if not (asked := connection.execute(_RECOUNTS).all()):
            return _Recount({})
        after = min(through for _, _, through in asked)
        asked_at = {each: at for each, at, through in asked if through == after}
        found = [
            fetch_rows(connection, query, after=after, ids=asked_at.keys(), most=MOST_PEOPLE)
            for query in _NEXT_PEOPLE
        ]
    people = sorted({person for rows in found for (person,) in rows})[:MOST_PEOPLE]
    count_again(turn, people, asked_at.keys(), now)
    return _Recount(asked_at, people[-1] if len(people) == MOST_PEOPLE else None)


def _publish(turn: Turn, ids: Collection[int], recount: _Recount) -> None:
    recounted = set() if recount.through else set(recount.asked_at)
    with turn.database.read() as connection:
        tally = bare.changes(connection, ids, recounted)
        for note in notes(connection):
            for entry in note.sums:
                tally.add(*entry)
    with turn.write() as connection:
        changed = tally.store(connection) | recounted
        connection.execute(delete(round_notes))
        done = among(backlog.c.id, ids)
        imports = select(backlog.c.experiment_id).where(done, backlog.c.experiment_id.is_not(None))
        changed.update(connection.scalars(imports.distinct()))  # they may be settled now
        connection.execute(delete(backlog).where(done))
        _advance(connection, recount)
        mark_changed(connection, changed)
        settled = SETTLED.where(among(_counters.experiment_id, changed))
        update_beta_states(connection, connection.scalars(settled).all())
        connection.execute(update(counter_state).values(published_at=clock.now_micros()))


def _advance(connection: Connection, recount: _Recount) -> None:
    if not recount.asked_at:
        return
    # An experiment that was edited again meanwhile starts over.
    unchanged = _counters.recount_asked_at == case(recount.asked_at, value=_counters.experiment_id)
    advanced = update(experiment_counters).where(unchanged)
    if recount.through is None:
        advanced = advanced.values(recount_asked_at=None)
    connection.execute(advanced.values(recounted_through=recount.through or ""))
