import json
import re
from html import unescape

import pytest

from likelier.counting import arriving
from tests.support.api import conversion, exposure
from tests.support.pages import error_at, fields_of, text_of
from tests.support.people import signed_in

NEW, PAGE = "/experiments/-/new", "/experiments/checkout"
REVENUE = {
    "kind": "sum",
    "event": " paid ",
    "subtract": "re'fund",
    "cap": 1234.567,
    "where": {"plan": ["pro", 2, 2.5, True], "<b>": "é"},
}
QUIT = {"key": "quit", "event": "left", "guardrail": True, "goal": "decrease"}


@pytest.fixture
def tab(app, database):
    return signed_in(app, database, "editor")


def fill(tab, path, typed):
    fields = fields_of(tab.get(path)) | typed
    return tab.post(path, data={name: text for name, text in fields.items() if text is not None})


def test_the_page_offers_arriving_events_and_says_which_carry_values(tab, api, database):
    api.send(conversion("u", "old", value=1))
    api.send(*(conversion("u", "<i>view</i>") for _ in range(3)))
    api.send(conversion("u", "paid", value=5))
    api.create()
    api.look()

    offered = {each.name: each.has_values for each in arriving.latest_first(database)}

    assert list(offered.items()) == [("paid", True), ("<i>view</i>", False), ("old", True)]
    assert "<i>view</i>" in text_of(tab.get("/saved-metrics"))


def test_a_metric_is_added_edited_and_deleted_on_the_page(tab, api):
    new = "/saved-metrics/new"
    assert "more is better" in error_at(fill(tab, new, {"key": "q", "guardrail": "yes"}), "goal")
    assert "must be JSON" in error_at(fill(tab, new, {"key": "q", "where": "a=b"}), "where")
    assert fill(tab, new, {"key": "a/b", "kind": "count", "cap": "3"}).status_code == 303
    assert "is taken" in error_at(fill(tab, new, {"key": "a/b"}), "key")
    assert api.get("metrics/a/b").items() >= {"kind": "count", "cap": 3, "always": True}.items()

    saved = api.http.put("/api/v1/metrics/a/b", json=REVENUE).json()
    fill(tab, "/saved-metrics/edit?key=a/b", {"always": None, "window_hours": "2"})
    assert api.get("metrics/a/b") == saved | {"window_hours": 2}

    form = fields_of(tab.get("/saved-metrics"))
    assert tab.post("/saved-metrics/delete", data=form).status_code == 303
    assert api.get("metrics") == {"metrics": []}


@pytest.mark.parametrize("counted", [False, True])
def test_saving_the_form_keeps_what_the_api_set(tab, api, counted):
    before = api.create(metrics=[{"key": "revenue", **REVENUE}, QUIT, {"key": "plain"}])
    api.http.put("/api/v1/metrics/plain", json=REVENUE)
    if counted:
        api.send(exposure("u", "A"))

    assert fill(tab, f"{PAGE}/edit", {}).status_code == 303
    assert api.get("experiments/checkout") == before


def test_without_scripts_the_form_takes_a_saved_metric_by_its_name(tab, api):
    api.http.put("/api/v1/metrics/revenue", json=REVENUE | {"goal": "decrease"})
    typed = {"key": "checkout", "metrics[0].key": "revenue", "metrics[0].cap": "9"}

    refused = fill(tab, NEW, typed | {"metrics[1].key": "quit", "metrics[1].guardrail": "yes"})
    assert "more is better" in error_at(refused, "metrics[1].goal")
    assert fields_of(refused)["metrics[1].goal"] == ""

    fill(tab, NEW, typed)
    (metric,) = api.get("experiments/checkout")["metrics"]
    assert metric.items() >= (REVENUE | {"cap": 9, "goal": "decrease"}).items()

    fill(tab, f"{PAGE}/edit", {"metrics[0].cap": "", "metrics[0].where": ""})
    changes = text_of(tab.get(f"{PAGE}/changes"))
    assert "cap of revenue from 9.0 to none" in changes
    assert re.search(r'where of revenue from \{"plan".* to none', changes)


def test_the_set_up_tab_words_each_metric_and_its_command_feeds_them_all(tab, api):
    api.create(metrics=[{"key": "revenue", **REVENUE}, QUIT])
    api.send(exposure("u", "A"), exposure("v", "B"))
    api.look()
    page = tab.get(f"{PAGE}/setup")
    assert """total value of “ paid ” less “re'fund”, where plan is "pro" or 2""" in text_of(page)
    assert "The guardrail quit has never had an event. It counts those named left" in text_of(page)

    events = json.loads(re.search(r"-d '([^']+)'", unescape(page.text))[1])
    for _ in range(2):
        api.send(*events)

    assert [each["variants"][1]["total"] for each in api.look()["metrics"]] == [20, 1]
    assert "never had an event" not in text_of(tab.get(f"{PAGE}/setup"))
