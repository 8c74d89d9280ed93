"""A look and every page, with 10 million events against 100,000; verify, export; a busy unit."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from statistics import median

from flask.testing import FlaskClient

from benchmarks.installations import BACKENDS, empty_databases, fill
from benchmarks.table import Row
from likelier.access.keys import create_key
from likelier.counting.verify import verify
from likelier.files.exports.export import export
from likelier.settings import Settings
from likelier.store import Database
from likelier.web.app import create_app
from tests.support.api import conversion, definition, exposure

SMALL, LARGE = 100_000, int(os.environ.get("BENCH_EVENTS", "10000000"))
PAGES = ("/", "/experiments/load", "/tracking", "/reports", "/history", "/spam")


def rows() -> Iterator[Row]:
    for backend in BACKENDS:
        with empty_databases(backend, 2) as urls, ExitStack() as stack:
            databases = [stack.enter_context(closing(Database.open(url))) for url in urls]
            for database, events in zip(databases, (SMALL, LARGE), strict=True):
                fill(database, int(events / 1.1), in_order=True)
            clients = [_client(database) for database in databases]
            sizes = f"at {LARGE:,} events"
            look = _pair(clients, lambda client: client.post("/api/v1/experiments/load/looks"))
            yield _row(f"{backend}: a look {sizes}", *look)
            pages = {path: _pair(clients, partial(FlaskClient.get, path=path)) for path in PAGES}
            worst = max(pages, key=lambda path: pages[path][1] / pages[path][0])
            yield _row(f"{backend}: the page that slows most ({worst}) {sizes}", *pages[worst])
        yield from _whole_log(backend)
        yield _one_unit(backend)


def _client(database: Database) -> FlaskClient:
    client = create_app(database, Settings()).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {create_key(database, 'admin')}"
    return client


def _pair(clients: list[FlaskClient], request: Callable) -> tuple[float, ...]:
    def seconds(client: FlaskClient) -> float:
        start = time.perf_counter()
        assert request(client).status_code == 200
        return time.perf_counter() - start

    return tuple(map(median, zip(*([seconds(c) for c in clients] for _ in range(25)), strict=True)))


def _row(work: str, small: float, large: float) -> Row:
    against = f"at {SMALL:,}: {small * 1000:.1f} ms"
    return Row(work, f"{large * 1000:.1f} ms", against, large / small, at_most=1.5)


def _one_unit(backend: str) -> Row:
    with empty_databases(backend, 2) as urls, ExitStack() as stack:
        clients = [_client(stack.enter_context(closing(Database.open(url)))) for url in urls]
        send = partial(FlaskClient.post, path="/api/v1/events")
        for client, history in zip(clients, (1000, SMALL), strict=True):
            client.post("/api/v1/experiments", json=definition())
            send(client, json=exposure("u", "A"))
            send(client, json=[conversion("u")] * history)
        few, many = _pair(clients, partial(send, json=conversion("u")))
    work = f"{backend}: one more conversion of a unit that has {SMALL:,}"
    return Row(work, f"{many * 1000:.1f} ms", f"1,000: {few * 1000:.1f} ms", many / few, None, 1.5)


def _whole_log(backend: str) -> Iterator[Row]:
    times: dict[str, list[float]] = {"verify": [], "export": []}
    with empty_databases(backend, 2) as urls:
        for url, events in zip(urls, (SMALL, 10 * SMALL), strict=True):
            with closing(Database.open(url)) as database:
                fill(database, int(events / 1.1))
                start = time.perf_counter()
                assert not list(verify(database))
                verified = time.perf_counter()
                assert sum(map(len, export(database, "load", "events.csv"))) > events
                times["export"].append(time.perf_counter() - verified)
                times["verify"].append(verified - start)
    for name, (small, large) in times.items():
        work, against = f"{backend}: {name} {10 * SMALL:,} events", f"{SMALL:,}: {small:.1f} s"
        yield Row(work, f"{large:.1f} s", against, large / small, at_most=15)
