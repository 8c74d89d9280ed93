"""How a report's cost grows with the experiments that it covers."""

import random
import statistics
import time
from collections.abc import Iterator
from contextlib import closing

from benchmarks.installations import BACKENDS, empty_databases
from benchmarks.table import Row
from likelier.experiments import lifecycle
from likelier.ingest.group_commit import LogWriter
from likelier.ingest.wire import Counts, Sent, Submission
from likelier.reports import publish, schedules
from likelier.store import Database
from tests.support.api import definition

SIZES, ROUNDS = (100, 1000), 5


def rows() -> Iterator[Row]:
    for backend in BACKENDS:
        with empty_databases(backend, len(SIZES)) as urls:
            # Small and large take turns, so that a busy moment slows both.
            rounds = list(zip(*map(_rounds, urls, SIZES), strict=True))[1:]
        for place, when in enumerate(("all changed since their last look", "none changed")):
            small, large = (statistics.median(r[size][place] for r in rounds) for size in (0, 1))
            work = f"{backend}: a stored report on {SIZES[1]:,} experiments, {when}"
            yield Row(
                work, f"{large:.2f} s", f"on {SIZES[0]}: {small:.3f} s", large / small, None, 12
            )


def _rounds(url: str, size: int) -> Iterator[tuple[float, float]]:
    """The first is a warm-up."""
    chance = random.Random(1)
    rates = {f"e{number}": chance.uniform(0.02, 0.3) for number in range(size)}
    with closing(Database.open(url)) as database, closing(LogWriter(database)) as log_writer:
        for key in rates:
            lifecycle.create(database, definition(key), "benchmark")
        for _ in range(ROUNDS + 1):
            events: list[Sent | None] = []
            for key, rate in rates.items():
                for variant in "AB":
                    wins = round(1000 * rate * chance.uniform(0.8, 1.2))
                    events.append(
                        Counts(
                            experiment=key, variant=variant, successes=wins, failures=1000 - wins
                        )
                    )
            log_writer.submit(Submission(events, "api", "benchmark"))
            yield _time(database), _time(database)


def _time(database: Database) -> float:
    """Looks, the comparison with the last report, all three formats, and the commit."""
    start = time.perf_counter()
    publish.run(database, "http://127.0.0.1:8000", schedules.get(database, 1))
    return time.perf_counter() - start
