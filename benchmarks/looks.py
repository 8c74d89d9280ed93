"""The scheduled job at 1,000 changed experiments, against a peer that only evaluates them."""

import random
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks import peers
from benchmarks.installations import BACKENDS, empty_databases
from benchmarks.table import Row
from likelier import clock
from likelier.decisions.looks import look_at_all_due
from likelier.experiments import lifecycle
from likelier.ingest.group_commit import LogWriter
from likelier.ingest.wire import Counts, Sent, Submission
from likelier.store import Database
from tests.support.api import definition

EXPERIMENTS, DAYS, ROUNDS = 1000, 14, 3
_PEER = Path(__file__).parent / "statistics/peer_scripts/bayesian_testing_evaluate.py"


def rows() -> Iterator[Row]:
    for backend in BACKENDS:
        with empty_databases(backend, 1) as [url], closing(Database.open(url)) as database:
            changed, unchanged, peer = map(statistics.median, zip(*_rounds(database), strict=True))
        work = f"{backend}: a look at {EXPERIMENTS:,} changed experiments, stored"
        yield Row(
            work, f"{changed:.2f} s", f"bayesian-testing {peer:.2f} s", changed / peer, None, 1
        )
        work = f"{backend}: the same when none changed"
        yield Row(work, f"{unchanged * 1000:.1f} ms", "when all did", unchanged / changed)


def _rounds(database: Database) -> Iterator[tuple[float, float, float]]:
    chance = random.Random(1)
    base_rates = {f"e{n}": chance.uniform(0.01, 0.4) for n in range(EXPERIMENTS)}
    totals = {(key, variant): [0, 0] for key in base_rates for variant in "AB"}
    for key in base_rates:
        lifecycle.create(database, definition(key), "benchmark")
    with closing(LogWriter(database)) as log_writer:
        for day in range(DAYS + ROUNDS):
            events: list[Sent | None] = []
            for (key, variant), total in totals.items():
                wins = sum(chance.random() < base_rates[key] for _ in range(200))
                total[:] = total[0] + wins, total[1] + 200
                events.append(
                    Counts(experiment=key, variant=variant, successes=wins, failures=200 - wins)
                )
            received = clock.now_micros() - (DAYS + ROUNDS - day) * clock.DAY
            log_writer.submit(Submission(events, "api", "benchmark", received=received))
            if day == DAYS - 1:
                look_at_all_due(database)
            elif day >= DAYS:
                cases = [[totals[key, "A"], totals[key, "B"]] for key in base_rates]
                answers = peers.ask("bayesian-testing", _PEER, {"cases": cases, "repeat": 1})
                yield _time(database), _time(database), sum(seconds for seconds, _ in answers)


def _time(database: Database) -> float:
    start = time.perf_counter()
    look_at_all_due(database)
    return time.perf_counter() - start
