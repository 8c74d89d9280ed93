from html import unescape

import pytest

from tests.support.people import signed_in
from tests.support.receivers import Receiver, deliver
from tests.support.reporting import HOSTILE, add_destination, make, run_daily

pytestmark = pytest.mark.only("sqlite")


def test_a_viewer_reads_reports_and_is_offered_nothing_more(app, api, database):
    make(api, "confirmed")
    add_destination(api, "http://127.0.0.1:1/", name=HOSTILE)
    report = run_daily(api)
    tab = signed_in(app, database, "viewer")
    pages = [
        tab.get(f"/reports{path}") for path in ("", f"/{report['id']}", "/schedules", "/alerts")
    ]
    assert {page.status_code for page in pages} == {200}
    assert "1 to ship" in pages[0].text
    assert HOSTILE in unescape(pages[2].text)
    for words in ("<b>@", "Make a report", "Run now", "Deliveries", "/reports/destinations"):
        assert not any(words in page.text for page in pages)
    assert tab.get("/reports/destinations").status_code == 403
    assert tab.submit("/reports/schedules/1/run").status_code == 403


def test_an_editor_saves_a_schedule_and_a_refusal_keeps_what_was_typed(app, api, database):
    api.create()
    tab = signed_in(app, database, "editor")
    form = {"name": "Weekly", "timezone": "Asia/Tokyo", "experiments": "checkout", "to": "chosen"}
    refused = tab.submit("/reports/schedules/new", **form, cron="0 25 * * 1")
    assert refused.status_code == 422
    assert all(part in refused.text for part in ("has a bad hour", 'value="0 25 * * 1"'))
    assert (
        "09:00 JST"
        in tab.submit("/reports/schedules/new", **form, cron="0 9 * * 1", preview=1).text
    )
    assert len(api.get("schedules")["schedules"]) == 1
    tab.submit("/reports/schedules/1", **form, cron="0 9 * * 1", paused="true")
    saved = api.get("schedules/1")
    assert (saved["experiments"], saved["destinations"], saved["enabled"]) == (
        ["checkout"],
        [],
        False,
    )
    assert tab.get("/reports/destinations/new").status_code == 403


def test_a_destinations_form_never_gives_its_url_back_and_an_empty_one_keeps_it(app, api, database):
    tab = signed_in(app, database)
    refused = tab.submit("/reports/destinations/new", name="Team", url="nope://s3cr3t")
    assert (refused.status_code, "s3cr3t" in refused.text) == (422, False)
    with Receiver() as receiver:
        receiver.status = 500
        add_destination(api, receiver.url)
        tab.submit("/reports/destinations/1", name="Renamed", url="", reports="true")
        run_daily(api)
        deliver(database)
        assert "Renamed</a> is not getting its messages" in tab.get("/reports").text
        receiver.status = 200
        tab.submit(
            f"/reports/destinations/deliveries/{receiver.requests[0].headers['webhook-id']}/retry"
        )
        deliver(database)
    assert receiver.types == ["report.created"] * 2
    assert "is not getting" not in tab.get("/reports").text
