"""The server's memory through five minutes of mixed load."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.installations import BACKENDS, empty_databases, fill
from benchmarks.load import wrk
from benchmarks.table import Row
from likelier.access.keys import create_key
from likelier.store import Database
from tests.support.processes import Server

MINUTE = (("single", "events", 25), ("assign", "assign", 25), ("batch_ids", "events", 10))


def rows() -> Iterator[Row]:
    for backend in BACKENDS:
        used = _megabytes_by_minute(backend)
        against = "minute by minute: " + ", ".join(f"{each:.0f}" for each in used)
        work = f"{backend}: memory after five minutes of load, against two"
        yield Row(work, f"{used[-1]:.0f} MB", against, used[-1] / used[1], at_most=1.1)


def _megabytes_by_minute(backend: str) -> list[float]:
    with empty_databases(backend, 1) as [url]:
        with closing(Database.open(url)) as database:
            fill(database, 100_000)
            key = create_key(database, "ingest")
        with Server(url, workers=2) as server:
            used = []
            for _ in range(5):
                for kind, path, seconds in MINUTE:
                    wrk.run(f"{server.url}/api/v1/{path}", kind, f"Bearer {key}", seconds)
                used.append(sum(map(_resident_megabytes, server.pids())))
    return used


def _resident_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmRSS")) / 1024
