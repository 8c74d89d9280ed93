"""How a page's time grows: 1,000 experiments and a year of history, against 100 and a month."""

import random
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from datetime import datetime, timedelta
from tempfile import TemporaryDirectory

from benchmarks.table import Row
from likelier import clock
from likelier.access.keys import create_key
from likelier.decisions.looks import look_at_all_due
from likelier.experiments import lifecycle
from likelier.ingest.group_commit import LogWriter
from likelier.ingest.wire import Counts, Sent, Submission
from likelier.settings import Settings
from likelier.store import Database
from likelier.web.app import create_app

LOOKS_A_DAY = 6
ROUNDS = 100
PAGES = {
    "the list": "/",
    "a search of the list": "/?search=checkout",
    "the experiment with the history, and its charts' data": "/experiments/checkout-0",
    "the form for a new experiment": "/experiments/-/new",
}


def rows() -> Iterator[Row]:
    with ExitStack() as stack:
        small, large = _site(stack, 100, 30), _site(stack, 1000, 365)
        for name, path in PAGES.items():
            # In turns, so that a busy moment slows both alike.
            times = [(small(path), large(path)) for _ in range(ROUNDS)]
            before, after = (1000 * statistics.median(side) for side in zip(*times, strict=True))
            yield Row(
                f"render {name}: 1,000 experiments, a year",
                f"{after:.1f} ms",
                f"100 experiments, a month: {before:.1f} ms",
                after / before,
                at_most=1.5,
            )


def _site(stack: ExitStack, experiments: int, days: int) -> Callable[[str], float]:
    """A filled installation, as a function that times a request to it."""
    url = f"sqlite:///{stack.enter_context(TemporaryDirectory())}/pages.db"
    database = stack.enter_context(closing(Database.open(url)))
    app = create_app(database, Settings(database_url=url))
    log_writer = stack.enter_context(closing(app.extensions["likelier"].log_writer))
    _fill(database, log_writer, experiments, days)
    client = app.test_client()
    headers = {"Authorization": f"Bearer {create_key(database, 'admin')}"}

    def seconds(path: str) -> float:
        start = time.perf_counter()
        response = client.get(path, headers=headers)
        assert response.status_code == 200
        return time.perf_counter() - start

    return seconds


def _fill(database: Database, log_writer: LogWriter, experiments: int, days: int) -> None:
    luck, now = random.Random(0), clock.now()
    keys = [f"checkout-{number}" for number in range(experiments)]
    for key in keys:
        lifecycle.create(database, {"key": key, "variants": [{"key": "A"}, {"key": "B"}]}, "bench")

    def send_and_look(keys: list[str], at: datetime) -> None:
        events: list[Sent | None] = []
        for key in keys:
            for variant in "AB":
                hits = round(luck.gauss(100, 9.5))
                numbers = {"successes": hits, "failures": 1000 - hits}
                events.append(Counts(experiment=key, variant=variant, time=at, **numbers))
        log_writer.submit(Submission(events, "api", "bench"))
        look_at_all_due(database, at)

    for step in range(days * LOOKS_A_DAY, 0, -1):
        send_and_look(keys[:1], now - timedelta(days=step / LOOKS_A_DAY))
    send_and_look(keys, now)
    for key in keys[1::2]:
        lifecycle.edit(database, key, {"status": "stopped"}, "bench")
    look_at_all_due(database)
