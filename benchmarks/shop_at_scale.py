"""A look with 10 million of the shop's events stored, and live events beside long work."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import shop
from benchmarks.installations import BACKENDS
from benchmarks.load.wrk import random_unit
from benchmarks.side_by_side import TODAY, Installation, batches, installation
from benchmarks.table import Row
from likelier import clock
from likelier.counting import rule
from likelier.counting.trials import filed_exposures
from likelier.decisions.looks import look_at_all_due
from likelier.ingest.group_commit import LogWriter
from likelier.ingest.parse import parse_events
from likelier.ingest.wire import Submission
from likelier.settings import Settings
from likelier.store import Database
from likelier.store.tables.filed import person_conversions
from tests.support.api import Api, counts, exposure, rates
from tests.support.processes import wait_for

EVENTS = int(os.environ.get("BENCH_EVENTS", "10000000"))
UNITS = EVENTS // 10


def rows() -> Iterator[Row]:
    for backend in BACKENDS:
        for measure in (_looks, _waits):
            with installation(backend) as each:
                yield from (row._replace(work=f"{backend}: {row.work}") for row in measure(each))


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _looks(each: Installation) -> Iterator[Row]:
    events = shop.Shop().events()
    first = each.rates(batches(events, 1000)).counted
    for _ in range(EVENTS // 1_000_000 - 2):
        each.post(batches(events, 1000))
    each.settle()
    last = each.rates(batches(events, 1000)).counted
    yield Row(
        "the last million, counted", f"{last:,.0f}/s", f"the first {first:,.0f}/s", last / first
    )

    each.api.create()
    delays, every = [], Settings().look_every
    for trials in range(1, 5):  # each comes just after a look, which is the worst moment
        each.post(batches(events, 10))
        each.api.send(counts("A", 0, 1))
        sent = time.perf_counter()
        wait_for(lambda trials=trials: rates(each.api.results())["A"][1] == trials, 60)
        delays.append(time.perf_counter() - sent)
    worst = max(delays)
    yield Row(
        "event to verdict", f"{worst:.1f} s", f"look interval {every} s", worst / every, None, 1.1
    )

    each.server.stop()  # so that the looks below do all of the counting themselves
    with closing(Database(each.server.database_url)) as database:
        with closing(LogWriter(database)) as writer:
            looks = []
            for _ in range(5):
                for body in batches(events, 10):
                    writer.submit(Submission(parse_events(body)[0], "api", "benchmark"))
                looks.append(_seconds(lambda: look_at_all_due(database)))
        with database.read(bulk=True) as connection:
            everything = rule.cells(filed_exposures(), person_conversions)
            whole = _seconds(
                lambda: connection.execute(everything, {"now": clock.now_micros()}).all()
            )
    work, ours = f"counting 10,000 new events and looking, with {EVENTS:,} stored", median(looks)
    yield Row(work, f"{ours:.2f} s", f"the rule over everything {whole:.0f} s", whole / ours, 50)


def _waits(each: Installation) -> Iterator[Row]:
    api, env = each.api, each.server.environment
    api.create("big", metrics=[{"key": "bought"}])
    with tempfile.TemporaryDirectory() as folder:
        rows = (f"{random_unit()},{'AB'[n % 2]},{int(n % 20 < 2)}\n" for n in range(UNITS))
        (file := Path(folder, "units.csv")).write_text("id,group,bought\n" + "".join(rows))
        command = [
            *TODAY,
            "import",
            file,
            "--experiment",
            "big",
            "--variant",
            "group",
            "--unit",
            "id",
        ]
        command += ["--outcome", "bought", "--json"]
        done = []
        steps = {
            "an import": lambda: done.append(json.loads(subprocess.check_output(command, env=env))),
            "a new metric": lambda: api.edit(
                "big", metrics=[{"key": "bought"}, {"key": "back", "window_hours": 1}]
            ),
            "a void": lambda: api.void(done[0]),
        }
        for name, step in steps.items():
            worst, seconds = _worst_wait(each, step)
            work = f"a live event's worst wait during {name} of {UNITS:,} units ({seconds:.0f} s)"
            yield Row(work, f"{worst:.2f} s, and no 503", "0.5 s", worst / 0.5, at_most=1)


def _worst_wait(each: Installation, step: Callable[[], object]) -> tuple[float, float]:
    """Until all that the step changed is counted. Also how long that took."""

    def work() -> None:
        step()
        each.settle("big")

    with ThreadPoolExecutor(1) as pool, each.server.client(each.key) as http:
        working, waits = pool.submit(_seconds, work), []
        while not working.done():
            event = exposure(random_unit(), "A", shop.EXPERIMENTS[0])
            waits.append(_seconds(partial(Api(http).send, event)))
            time.sleep(0.01)
        return max(waits), working.result()
