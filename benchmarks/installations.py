"""Throw-away installations with data in them."""

import random
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager

from benchmarks.load.wrk import random_unit
from likelier import clock
from likelier.counting import counter
from likelier.experiments import lifecycle
from likelier.ingest.group_commit import LogWriter
from likelier.ingest.wire import Conversion, Exposure, Sent, Submission
from likelier.store import Database
from tests.support.api import definition
from tests.support.postgres import Postgres

BACKENDS = ("SQLite", "PostgreSQL")


@contextmanager
def empty_databases(backend: str, number: int) -> Iterator[list[str]]:
    """Their URLs. Commits are fully durable."""
    if backend == "SQLite":
        with tempfile.TemporaryDirectory(prefix="likelier-bench-") as folder:
            yield [f"sqlite:///{folder}/{index}.db" for index in range(number)]
    else:
        with Postgres(durable=True) as postgres:
            yield [postgres.url(postgres.create_database()) for _ in range(number)]


def fill(database: Database, units: int, *, in_order: bool = False) -> int:
    """A two-variant experiment in which a tenth of the units convert. Returns the events sent.

    Units that arrive `in_order` are stored much faster than random ones.
    """
    key, days = "load", 14
    lifecycle.create(database, definition(key), "benchmark")
    log_writer, sent, size = LogWriter(database), 0, min(50_000, units // 28)
    for start in range(0, units, size):
        events: list[Sent | None] = []
        for number in range(min(size, units - start)):
            unit = f"{start + number:016x}" if in_order else random_unit()
            events.append(Exposure(experiment=key, variant="AB"[number % 2], unit=unit))
            if random.random() < 0.1:
                events.append(Conversion(metric="conversion", unit=unit))
        received = clock.now_micros() - int((1 - start / units) * days * clock.DAY)
        sent += log_writer.submit(
            Submission(events, "api", "benchmark", received=received)
        ).accepted
    log_writer.close()
    counter.catch_up(database)
    return sent


def stored_bytes(url: str) -> int:
    query = "SELECT pg_database_size(current_database())"
    if url.startswith("sqlite"):
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    with closing(Database(url)) as database, database.read() as connection:
        return int(connection.exec_driver_sql(query).scalar_one())
