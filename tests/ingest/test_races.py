"""Each LogWriter stands for a host: it has its own connections, cache and commits."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgspec
import pytest

from likelier.counting.verify import verify
from likelier.errors import InvalidError
from likelier.ingest import append, group_commit
from likelier.ingest.group_commit import LogWriter
from likelier.ingest.wire import Sent, Submission
from likelier.store import Database
from tests.support.api import alias, conversion, counts, definition, exposure, rates, totals


@pytest.fixture
def race(database_url):
    """Sends each event as its own request, in turn to three hosts. None stands for a refusal."""
    databases = [Database(database_url) for _ in range(3)]
    hosts = [LogWriter(database) for database in databases]

    def send(index, event):
        with suppress(InvalidError, ZeroDivisionError):
            return hosts[index % 3].submit(
                Submission([msgspec.convert(event, Sent)], "api", "test")
            )
        return None

    with ThreadPoolExecutor(24) as pool:
        yield lambda events: list(pool.map(send, range(len(events)), events))
    for closable in (*hosts, *databases):
        closable.close()


def test_parallel_creations_and_successes_count_exactly(api, race):
    def create(_):
        return api.http.post("/api/v1/experiments", json=definition()).status_code

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(create, range(8))) == [201] + [409] * 7
    race([counts("A", 1, 1)] * 200)
    assert rates(api.look())["A"] == (200, 200)


def test_hosts_that_take_one_persons_events_at_once_count_them_together(api, race, database):
    api.create()
    events = []
    for n in range(150):
        story = [
            exposure(f"anon{n}", "B", time="2026-03-01T09:00:00Z"),
            alias(f"anon{n}", f"u{n}"),
            conversion(f"u{n}"),
            conversion(f"anon{n}"),
        ]
        events += random.Random(n).sample(story, len(story))
    assert all(race(events))
    assert rates(api.look())["B"] == (150, 150)
    assert list(verify(database)) == []


def test_one_id_on_several_hosts_is_stored_once(api, race):
    api.create()
    receipts = race([exposure(f"u{n}", "A", id=f"e{n // 3}") for n in range(90)])
    assert sum(receipt is not None for receipt in receipts) == 30
    assert rates(api.look())["A"] == (0, 30)


def test_the_first_event_sets_the_kind_of_data_on_every_host(api, race):
    keys = [api.create(f"e{n}")["key"] for n in range(10)]
    firsts = [(counts("A", 0, 1, k), totals("A", 0, 1, k), exposure(k, "A", k)) for k in keys]
    race([event for three in firsts for event in three])
    assert [rates(api.look(key))["A"] for key in keys] == [(0, 1)] * 10


def test_a_request_that_fails_takes_no_other_with_it(api, race, monkeypatch):
    api.create()
    hold_spam = append.hold_spam

    def faulty(connection, events):
        if any(event.unit == "poison" for event in events):
            raise ZeroDivisionError
        return hold_spam(connection, events)

    monkeypatch.setattr(append, "hold_spam", faulty)
    bad = [exposure("poison", "A"), exposure("u", "no such variant")]
    race([bad[n % 20 // 10] if n % 10 == 0 else exposure(n, "A") for n in range(100)])
    assert rates(api.look())["A"] == (0, 90)


@pytest.mark.only("sqlite")
def test_a_request_that_gives_up_waiting_is_never_stored(api, database, monkeypatch):
    api.create()
    monkeypatch.setattr(group_commit, "MAX_WAIT", 0.2)
    with ThreadPoolExecutor(1) as pool:
        with database.write():
            under_way = pool.submit(api.send, counts("A", 1, 1))
            time.sleep(0.5)
            assert api.http.post("/api/v1/events", json=counts("B", 1, 1)).status_code == 503
        assert under_way.result()["accepted"] == 1
    monkeypatch.undo()
    api.send()
    assert rates(api.look()) == {"A": (1, 1), "B": (0, 0)}


@pytest.mark.only("sqlite")
def test_a_request_whose_commit_hangs_is_answered_and_its_retry_counts_once(
    api, database, monkeypatch
):
    api.create()
    for limit in ("MAX_WAIT", "MAX_COMMIT"):
        monkeypatch.setattr(group_commit, limit, 0.2)
    event = counts("A", 1, 1, id="once")
    with database.write():
        assert api.http.post("/api/v1/events", json=event).status_code == 503
    monkeypatch.undo()
    api.send(event)
    assert rates(api.look())["A"] == (1, 1)
