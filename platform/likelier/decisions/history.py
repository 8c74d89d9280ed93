"""The history of looks: evenly thinned as it grows, but with every change of verdict kept."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, Row, delete, select

from likelier.decisions.documents import Point, decode_point
from likelier.experiments.model import Experiment
from likelier.store import Database
from likelier.store.bulk import among, insert_rows
from likelier.store.tables.looks import looks, results

MOST_KEPT = 256  # beside the changes of verdict
MOST_CHANGES = 50  # of verdict, in an outline

_LATEST = select(results.c.number, results.c.point)
_KEPT = select(looks.c.number, looks.c.point)


class Entry(NamedTuple):
    experiment_id: int
    number: int
    changed: bool
    point: str


def add(connection: Connection, entries: Sequence[Entry]) -> None:
    kept = [
        entry for entry in entries if entry.changed or entry.number % _stride(entry.number) == 0
    ]
    insert_rows(connection, looks, kept)
    for entry in entries:
        if (stride := _stride(entry.number)) > _stride(entry.number - 1):
            between = ~looks.c.changed & (looks.c.number % stride != 0)
            connection.execute(
                delete(looks).where(looks.c.experiment_id == entry.experiment_id, between)
            )


def points(database: Database, experiment: Experiment) -> list[Point]:
    """Oldest first, ending with the latest look."""
    with database.read() as connection:
        latest = connection.execute(_LATEST.where(results.c.experiment_id == experiment.id)).all()
        kept = connection.execute(_KEPT.where(looks.c.experiment_id == experiment.id))
        return _in_order([*latest, *kept])


def outline(database: Database, experiment: Experiment) -> list[Point]:
    """The same with only the latest changes of verdict, of which a flickering one has thousands."""
    kept = _KEPT.where(looks.c.experiment_id == experiment.id)
    # One more, to tell what the earliest of them changed from.
    changes = kept.where(looks.c.changed).order_by(looks.c.number.desc()).limit(MOST_CHANGES + 1)
    with database.read() as connection:
        latest = connection.execute(_LATEST.where(results.c.experiment_id == experiment.id)).all()
        last = latest[0].number if latest else 0
        even = kept.where(among(looks.c.number, range(0, last, _stride(last))))
        return _in_order(
            [*latest, *connection.execute(even.union_all(changes.subquery().select()))]
        )


def _in_order(rows: Iterable[Row[int, str]]) -> list[Point]:
    by_number = {row.number: row.point for row in rows}
    return [decode_point(by_number[number]) for number in sorted(by_number)]


def _stride(number: int) -> int:
    """Every how-manieth look is kept. It doubles each time the history would outgrow its size."""
    return 1 << (number // MOST_KEPT).bit_length()
