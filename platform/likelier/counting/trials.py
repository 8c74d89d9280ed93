"""Counts people again: takes out of the sums what they counted as, and adds what they count as.

Whatever the reason, be it a new event, a void, an alias, a closed window or an edit, this is all
that happens. So the sums depend on the set of events alone, never on their order or batching.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, FromClause, Subquery, bindparam, exists, select

from likelier import clock
from likelier.counting import amounts, rule
from likelier.counting.tally import Tally
from likelier.counting.turn import Note, Turn, in_parts, note_advance, side_by_side
from likelier.store.bulk import among, delete_rows, fetch_rows, replace_rows
from likelier.store.tables.counts import trials
from likelier.store.tables.experiments import counted_variants
from likelier.store.tables.filed import person_conversions, person_exposures

PEOPLE_AT_ONCE = 300

# A trial's document: what its outcomes share, and the rest of each.
_Values = tuple[Any, ...]
_encode, _decode = (
    msgspec.json.Encoder().encode,
    msgspec.json.Decoder(tuple[_Values, list[_Values]]).decode,
)


def filed_exposures(*where: Any) -> Subquery:
    """Without those of a variant that the experiment no longer has."""
    variant, exposure = counted_variants.c, person_exposures.c
    known = exists().where(
        variant.experiment_id == exposure.experiment_id, variant.variant == exposure.variant
    )
    return select(person_exposures).where(*where, known).subquery()


def _chosen(table: FromClause) -> Iterator[ColumnElement[bool]]:
    yield among(table.c.person, bindparam("people"))
    # The index skips older experiments, and the sum keeps it from seeking each of the others.
    yield table.c.experiment_id.between(bindparam("first"), bindparam("last"))
    yield among(table.c.experiment_id + 0, bindparam("experiments"))


_theirs = among(person_conversions.c.person, bindparam("people"))
_OUTCOMES = rule.outcomes(
    filed_exposures(*_chosen(person_exposures)),
    select(person_conversions).where(_theirs).subquery(),
)
_STORED = select(trials).where(*_chosen(trials))


def count_again(
    turn: Turn, people: Collection[str], experiments: Collection[int], now: int
) -> None:
    parts = in_parts(sorted(people), PEOPLE_AT_ONCE)
    side_by_side(lambda part: _count_again(turn, part, experiments, now), parts)


def _count_again(turn: Turn, people: Sequence[str], experiments: Collection[int], now: int) -> None:
    given = {
        "people": people,
        "experiments": experiments,
        "first": min(experiments),
        "last": max(experiments),
    }
    with turn.database.read(bulk=True) as connection:
        before = set(map(tuple, fetch_rows(connection, _STORED, **given)))
        after = set(_trials(fetch_rows(connection, _OUTCOMES, now=now, **given)))
    if before == after:
        return
    old, new = before - after, after - before
    tally = Tally()
    add_trials(tally, map(itemgetter(1, 2), new), map(itemgetter(1, 2), old))
    gone = set(map(itemgetter(0, 1), old)) - set(map(itemgetter(0, 1), new))
    in_order = sorted(new, key=itemgetter(0))
    with turn.write(Note(sums=list(tally.entries()))) as connection:
        delete_rows(connection, trials, list(gone))
        replace_rows(connection, trials, in_order)
        note_advance(connection)


def add_trials(tally: Tally, added: Iterable[Any], removed: Iterable[Any] = ()) -> None:
    """Each is an experiment's id and a trial's document."""

    change = Counter(map(tuple, added))
    change.subtract(Counter(map(tuple, removed)))
    # Most outcomes fall in a few cells, which are then summed a column at a time.
    by_cell = defaultdict(list)
    for (experiment_id, document), times in change.items():
        shared, outcomes = _decode(document)
        for outcome in outcomes:
            by_cell[experiment_id, shared, outcome[0], outcome[1], times].append(outcome)
    for (experiment_id, shared, metric, pending, times), outcomes in by_cell.items():
        variant, hour, conflicted, reassigned = shared
        series, units = (experiment_id, metric, variant), len(outcomes)
        _, _, ys, ns, *columns = zip(*outcomes, strict=True)
        numbers = units, *map(sum, columns), units * conflicted, units * reassigned
        tally.add_units(series, hour, numbers, times, pending=pending > 0)
        if not pending and (any(ys) or any(ns)):
            tally.add_amounts(series, hour, amounts.sums_of(ys, ns), times)


def _trials(outcomes: list[Any]) -> Iterable[tuple[str, int, str, int | None]]:
    """Rows for `trials`: each holds one person's outcomes on all metrics of an experiment."""
    outcomes.sort()
    for (person, experiment_id), group in groupby(outcomes, itemgetter(0, 1)):
        rows = list(group)
        variant, time, conflicted, reassigned = rows[0][2:6]
        document = (
            (variant, time // clock.HOUR, conflicted, reassigned),
            [row[6:-1] for row in rows],
        )
        due_at = min(filter(None, map(itemgetter(-1), rows)), default=None)
        yield person, experiment_id, _encode(document).decode(), due_at
