import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from likelier.reports import publish
from tests.support.receivers import Receiver, deliver
from tests.support.reporting import SITE, add_destination, make, post

sqlite = pytest.mark.only("sqlite")


@pytest.fixture
def tick(database, travel):
    """Four workers at once, on a day of January 2030, which begins on a Tuesday."""

    def work(_):
        if publish.has_work(database):
            publish.run_all_due(database, SITE)

    def tick(day, hour, minute=0):
        travel(datetime(2030, 1, day, hour, minute, tzinfo=UTC))
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
        deliver(database)

    return tick


def made(api):
    return [report["created_at"][8:16] for report in api.get("reports")["reports"]]


def test_a_daily_report_is_kept_with_no_set_up_and_one_catches_up_after_downtime(api, tick):
    tick(1, 7, 59)
    assert made(api) == []
    tick(1, 8)
    tick(1, 8, 1)
    tick(9, 12)
    tick(9, 13)
    assert made(api) == ["09T12:00", "01T08:00"]
    (daily,) = api.get("schedules")["schedules"]
    assert daily["next_runs"] == [f"2030-01-{day}T08:00:00Z" for day in (10, 11, 12)]


def test_the_daily_schedule_stays_deleted_and_its_reports_stay(api, tick):
    tick(1, 7)
    tick(1, 8)
    assert api.http.delete("/api/v1/schedules/1").status_code == 204
    tick(2, 9)
    assert (api.get("schedules")["schedules"], made(api)) == ([], ["01T08:00"])


@sqlite
def test_a_pause_is_not_made_up_for_and_a_new_name_skips_nothing(api, tick, travel):
    def edit(**fields):
        return api.http.patch("/api/v1/schedules/1", json=fields).json()

    tick(1, 7)
    assert edit(enabled=False)["next_runs"] == []
    tick(3, 9)
    edit(enabled=True)
    tick(3, 10)
    assert made(api) == []
    travel(datetime(2030, 1, 4, 9, tzinfo=UTC))
    edit(name="Morning")
    tick(4, 9)
    assert [report["title"] for report in api.get("reports")["reports"]] == ["Morning"]


def test_a_schedule_covers_what_was_chosen_in_its_zone_for_whom_it_names(api, tick, receiver):
    tick(1, 0)
    make(api, "confirmed")
    make(api, "futile", "other")
    with Receiver() as other, Receiver() as pager:
        chosen = add_destination(api, receiver.url, kind="webhook")["id"]
        add_destination(api, other.url, kind="webhook")
        add_destination(api, pager.url, kind="webhook", reports=False)
        fields = {"cron": "0 9 * * 2", "timezone": "Asia/Tokyo", "experiments": ["checkout"]}
        post(api, "schedules", **fields, destinations=[chosen])
        tick(1, 8)
        tick(8, 0)  # the daily one is overdue too
    assert (len(receiver.requests), len(other.requests), pager.requests) == (3, 2, [])
    report = receiver.requests[-1].json["data"]
    assert [entry["key"] for entry in report["experiments"]] == ["checkout"]
    page = api.http.get(f"/api/v1/reports/{report['id']}?format=html").text
    assert "Tue 8 Jan 2030, 09:00 JST" in page


@pytest.mark.parametrize(
    "wrong",
    [
        {"cron": "often"},
        {"timezone": "CEST"},
        {"experiments": ["nope"]},
        {"destinations": [2**70]},
        {"colour": "red"},
    ],
)
@sqlite
def test_a_wrong_field_is_named(api, wrong):
    for method, path in (("POST", "schedules"), ("PATCH", "schedules/1")):
        response = api.http.request(method, f"/api/v1/{path}", json={"cron": "@daily"} | wrong)
        assert (response.status_code, response.json()["errors"][0]["field"]) == (422, *wrong)


@sqlite
def test_schedules_are_managed_on_the_command_line(api, cli, travel):
    travel(datetime(2030, 1, 4, 12, tzinfo=UTC))
    api.create()
    weekdays = ("--cron", "0 8 * * 1-5", "--timezone", "Europe/Berlin")
    shown = cli("schedules", "create", *weekdays, "--experiment", "checkout", "--send-nowhere")
    assert "Mon 7 Jan 2030, 08:00 CET; Tue 8 Jan" in shown.output
    assert api.get("schedules/2")["destinations"] == []
    edited = cli("schedules", "edit", 2, "--pause", "--all-experiments", "--json").output
    assert json.loads(edited) == api.get("schedules/2") | {"enabled": False, "experiments": []}
    assert (
        cli("schedules", "run", 2).output.strip().endswith(api.get("reports")["reports"][0]["id"])
    )
    cli("schedules", "delete", 1)
    assert [s["id"] for s in json.loads(cli("schedules", "list", "--json").output)] == [2]
    assert "cron: is required" in cli("schedules", "create").output
