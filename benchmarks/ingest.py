"""Ingest and assignment under load, on the default `likelier serve` with 2 million units stored."""

import os
import statistics
import sys
import threading
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from sqlalchemy import Engine

from benchmarks.installations import BACKENDS, empty_databases, fill, stored_bytes
from benchmarks.load import baselines, wrk
from benchmarks.table import Row
from likelier.access.keys import create_key
from likelier.counting import counter
from likelier.settings import Settings
from likelier.store import Database
from tests.support.api import Api, counts, rates
from tests.support.processes import Server, wait_for

UNITS = int(os.environ.get("BENCH_UNITS", "2000000"))
ROUNDS, SECONDS = 3, 4

SINGLES = {
    "single": ("single events", "/api/v1/events", 0.28),
    "assign": ("assign", "/api/v1/assign", 0.25),
    "ofrep": ("OFREP single", "/ofrep/v1/evaluate/flags/load", 0.25),
}
BATCHES = {
    "batch": ("batches of 1,000", "/api/v1/events", 0.5),
    "batch_ids": ("the same with random ids", "/api/v1/events", 0.3),
    "segment": ("Segment batches of 1,000", "/v1/batch", 0.5),
    "segment_ids": ("the same with random messageIds", "/v1/batch", 0.3),
}


def rows(backends: tuple[str, ...] = BACKENDS) -> Iterator[Row]:
    for backend in backends:
        for row in _on(backend):
            yield row._replace(work=f"{backend}: {row.work}")


def _on(backend: str) -> Iterator[Row]:
    with empty_databases(backend, 2) as (url, plain_url):
        with closing(Database.open(url)) as database:
            events = fill(database, UNITS)
            ingest, admin = create_key(database, "ingest"), create_key(database, "admin")
        plain = baselines.plain_engine(plain_url)
        baselines.Base.metadata.create_all(plain)
        for _ in range(UNITS // 50_000):
            baselines.bulk_insert(plain, 50_000)
        ours, theirs = stored_bytes(url) / events, stored_bytes(plain_url) / UNITS
        yield Row("stored per event", f"{ours:.0f} B", f"plain table {theirs:.0f} B", ours / theirs)
        with (
            Server(url, workers=2) as server,
            _baseline(plain_url, threads=1) as bare,  # the fastest for a route that never waits
            _baseline(plain_url, threads=4) as orm,
        ):
            yield from _singles(server, ingest, bare, orm)
            yield from _batches(server, ingest, plain)
            yield _verdict_delay(server, ingest, admin)
        plain.dispose()


def _baseline(url: str, threads: int) -> Server:
    command = (sys.executable, "-m", "benchmarks.load.baselines", "--threads", str(threads))
    server = Server(url, workers=2, command=command)
    server.environment["PYTHONPATH"] = str(Path.cwd())
    return server


def _singles(server: Server, key: str, bare: Server, orm: Server) -> Iterator[Row]:
    targets = {"bare": (f"{bare.url}/bare", "single"), "orm": (f"{orm.url}/orm", "single")}
    targets |= {kind: (server.url + path, kind) for kind, (_, path, _) in SINGLES.items()}
    wrk.run(*targets["single"], f"Bearer {key}", 2)  # warms up
    rounds = [
        {name: wrk.run(*target, f"Bearer {key}", SECONDS) for name, target in targets.items()}
        for _ in range(ROUNDS)
    ]
    rate = {name: statistics.median(r[name].rate for r in rounds) for name in targets}
    p99 = {name: statistics.median(r[name].p99 for r in rounds) for name in targets}
    for kind, (work, _, target) in SINGLES.items():
        against = f"bare route {rate['bare']:,.0f}/s"
        yield Row(work, f"{rate[kind]:,.0f}/s", against, rate[kind] / rate["bare"], target)
    ours, against = f"{rate['single']:,.0f}/s", f"one ORM commit each {rate['orm']:,.0f}/s"
    yield Row("single events", ours, against, rate["single"] / rate["orm"], 3)
    ours, against = f"{p99['single']:.1f} ms", f"bare route {p99['bare']:.1f} ms"
    yield Row("single events, p99", ours, against, p99["single"] / p99["bare"], at_most=10)


def _batches(server: Server, key: str, plain: Engine) -> Iterator[Row]:
    """Until they are counted."""
    database = Database(server.database_url)
    basic = "Basic " + b64encode(f"{key}:".encode()).decode()
    found: dict[str, list[float]] = {kind: [] for kind in ("plain", *BATCHES)}
    for _ in range(ROUNDS):
        times: list[float] = []
        while sum(times) < SECONDS:
            times.append(baselines.bulk_insert(plain, 1000))
        found["plain"].append(1000 / statistics.mean(times))
        for kind, (_, path, _) in BATCHES.items():
            authorization = basic if kind.startswith("segment") else f"Bearer {key}"
            # Longer, since the 32,000 events still in flight at the end go uncounted.
            start = time.perf_counter()
            load = wrk.run(server.url + path, kind, authorization, 2 * SECONDS)
            counter.catch_up(database)
            found[kind].append(1000 * load.rate * 2 * SECONDS / (time.perf_counter() - start))
            time.sleep(1.5)  # for the requests that wrk left in flight
    database.close()
    rate = {kind: statistics.median(each) for kind, each in found.items()}
    for kind, (work, _, target) in BATCHES.items():
        against = f"bulk inserts {rate['plain']:,.0f}/s"
        yield Row(work, f"{rate[kind]:,.0f} events/s", against, rate[kind] / rate["plain"], target)


def _verdict_delay(server: Server, ingest: str, admin: str) -> Row:
    """Each event is sent just after a look, which is the worst moment."""
    every, delays = Settings().look_every, []
    arguments = f"{server.url}/api/v1/events", "single", f"Bearer {ingest}", int(3.5 * every)
    load = threading.Thread(target=wrk.run, args=arguments)
    with server.client(admin) as http:
        api = Api(http)
        api.create()
        load.start()
        for trials in (1, 2, 3):
            api.send(counts("A", 0, 1))
            sent = time.time()
            wait_for(lambda trials=trials: rates(api.results())["A"][1] == trials, 60)
            delays.append(time.time() - sent)
    load.join()
    work = "acknowledged event to verdict, under load"
    return Row(
        work, f"{max(delays):.1f} s", f"look interval {every} s", max(delays) / every, None, 2
    )
