"""Fixtures and builders for the tests of reports, alerts and delivery."""

import pytest
from sqlalchemy import update

from likelier import clock
from likelier.reports import schedules as timetable
from likelier.store.tables.reports import schedules
from tests.support.api import totals
from tests.support.receivers import MailServer, Receiver

SITE = "https://likelier.test"
HOSTILE = "<b>@channel</b> <!here> <@U1> [x](http://e.test) *a* _b_ `c` | &lt; =?utf-8?q?=0A?= #"

# Control first, as (successes, trials).
COUNTS = {
    "confirmed": [(1000, 20_000), (1300, 20_000)],
    "blocked": [(300, 6000), (250, 5000)],
    "futile": [(5000, 50_000), (4990, 50_000)],
    "flagged": [(100, 1000), (126, 1000)],
    "collecting": [(50, 1000), (58, 1000)],
}


def make(api, verdict, key="checkout", **more):
    """A running experiment whose data gives this verdict."""
    api.create(key, **({"min_lift": 0.1} if verdict == "futile" else {}), **more)
    become(api, verdict, key)


def become(api, verdict, key="checkout"):
    api.send(*(totals(v, *n, key) for v, n in zip("AB", COUNTS[verdict], strict=True)))


def post(api, path, **fields):
    response = api.http.post(f"/api/v1/{path}", json=fields)
    assert response.is_success, response.text
    return response.json()


def add_destination(api, url, name="Team", **more):
    return post(api, "destinations", name=name, url=url, **more)


def run_daily(api):
    return post(api, "schedules/1/run")


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server


def make_due(database):
    """Spares a test the wait until 08:00."""
    timetable.edit(database, 1, {"cron": "0 8 29 2 *"})
    with database.write() as connection:
        connection.execute(update(schedules).values(due_at=clock.now()))
