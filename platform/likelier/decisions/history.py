"""The history of looks: evenly thinned as it grows, but with every change of verdict kept."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from likelier.decisions.documents import Point, decode_point
from likelier.experiments.model import Experiment
from likelier.store import Database
from likelier.store.bulk import insert_rows
from likelier.store.tables.looks import looks, results

MOST_KEPT = 256  # beside the changes of verdict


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
    kept = select(looks.c.number, looks.c.point).where(looks.c.experiment_id == experiment.id)
    latest = select(results.c.number, results.c.point).where(
        results.c.experiment_id == experiment.id
    )
    with database.read() as connection:
        by_number = {
            row.number: row.point for query in (latest, kept) for row in connection.execute(query)
        }
    return [decode_point(by_number[number]) for number in sorted(by_number)]


def _stride(number: int) -> int:
    """Every how-manieth look is kept. It doubles each time the history would outgrow its size."""
    return 1 << (number // MOST_KEPT).bit_length()
