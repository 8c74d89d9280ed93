"""The main job, end to end, on 90,189 real players, across an upgrade from the release."""

import csv

import pytest
from playwright.sync_api import expect

from tests.support.api import Api, conversion, exposure, rates
from tests.support.processes import wait_for

METRICS = ("retention_7", "retention_1")


def events_of(players):
    for player in players:
        yield exposure(int(player["userid"]), player["version"], "gate")
        yield from (
            conversion(player["userid"], name) for name in METRICS if player[name] == "TRUE"
        )


@pytest.fixture
def database_url(empty_database_url, release, datasets):
    """Written by the release, which is stopped before it has taken a look at all players."""
    with (datasets / "cookie_cats.csv").open() as file:
        players = list(csv.DictReader(file))
    key = release.run(empty_database_url, "keys", "create", "--role", "admin")
    with release.server(empty_database_url, look_every=3600) as old, old.client(key) as http:
        api = Api(http)
        api.create("gate", ["gate_30", "gate_40"], metrics=[{"key": name} for name in METRICS])
        for start in range(0, len(players), 5000):
            api.send(*events_of(players[start : start + 5000]))
        assert old.stop() == 0
    return empty_database_url


def test_the_schedule_flags_gate_30_and_a_restart_keeps_it(server, server_api, page):
    def shows_the_verdict():
        results = server_api.results("gate")
        assert rates(results) == {"gate_30": (8502, 44_700), "gate_40": (8279, 45_489)}
        assert rates(results, 1) == {"gate_30": (20_034, 44_700), "gate_40": (20_119, 45_489)}
        control, challenger = results["metrics"][0]["variants"]
        assert (results["verdict"], results["leader"]) == ("flagged", "gate_30")
        assert (control["flagged"], challenger["flagged"]) == (True, False)
        assert challenger["p_beats_control"] == pytest.approx(0.00077734, abs=1e-7)
        page.goto("/experiments/gate")
        for text in ("Flagged", "0.0777%", "Beta(8503, 36199)", "only under the model's"):
            expect(page.get_by_text(text).locator("visible=true").first).to_be_visible()

    wait_for(lambda: not server_api.results("gate")["stale"])
    shows_the_verdict()
    page.goto("about:blank")  # or its refresh would meet the closed port
    assert server.stop() == 0
    server.start()
    shows_the_verdict()

    server_api.send(exposure("newcomer", "gate_40", "gate"), conversion("newcomer", METRICS[0]))
    wait_for(lambda: rates(server_api.results("gate"))["gate_40"] == (8280, 45_490))
