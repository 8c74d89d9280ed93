import re

import pytest

from likelier.web.pages import experiments
from tests.support.api import counts
from tests.support.pages import text_of
from tests.support.statements import on_statement


def listed(page):
    return re.findall(r'<a class="clamp" href="/experiments/([^"]+)"', page.text)


def run(api, key, a, b, **more):
    api.create(key, **more)
    api.send(counts("A", *a, key), counts("B", *b, key))
    api.look(key)


def test_what_needs_a_decision_comes_first(api):
    run(api, "confirmed", (100, 1000), (200, 1000))
    run(api, "blocked", (100, 1000), (30, 300))
    run(api, "futile", (10**6, 10**7), (10**6, 10**7), min_lift=0.2)
    run(api, "flagged", (100, 1000), (124, 1000))
    run(api, "collecting", (50, 1000), (65, 1000))
    run(api, "ended", (0, 0), (0, 0), ends_at="2020-01-01T00:00:00Z")
    api.create("never-looked-at")
    api.create("draft", status="draft")
    run(api, "stopped", (100, 1000), (200, 1000))
    api.edit("stopped", status="stopped", decision={"variant": "A"})

    page = api.http.get("/")

    due = ["confirmed", "blocked", "futile", "ended"]
    running = ["flagged", "never-looked-at", "collecting"]
    assert listed(page) == [*due, *running, "draft", "stopped"]
    for words in (
        "Peeking is safe only under the model's assumptions",
        "Needs a decision 4",
        "Confirmed Ship B",
        "20.0M",
        "B leads, but is not confirmed yet 95.5%",
        "92.4% B +29.6%",
        "Chose A, though B leads",
    ):
        assert words in text_of(page)


def test_search_filter_and_pages(api, monkeypatch):
    monkeypatch.setattr(experiments, "PAGE_SIZE", 2)
    for key in ("a", "b", "c"):
        api.create(key, name=f"Checkout 100% {key}")
    api.create("d", status="draft")
    api.create("e", status="draft")
    api.edit("e", archived=True)

    def shown(**query):
        return listed(api.http.get("/", params=query))

    assert (shown(), shown(page=2), shown(page=3)) == (["c", "b"], ["a", "d"], [])
    assert shown(search="CHECKOUT %", page=2) == ["a"]
    assert (shown(status="draft"), shown(status="archived")) == (["d"], ["e"])
    assert "No experiment matches" in api.http.get("/", params={"search": "\0_"}).text
    assert api.http.get("/?page=0").status_code == 422


@pytest.mark.only("sqlite")
def test_the_first_steps_work_as_shown(api):
    steps = re.findall(r"/api/v1/(\w+) .*? -d '(.*?)'", text_of(api.http.get("/")))

    for path, body in steps:
        api.http.post(f"/api/v1/{path}", content=body).raise_for_status()

    assert api.look()["metrics"][0]["variants"][1]["alpha"] == 66


@pytest.mark.only("sqlite")
def test_pages_cost_a_fixed_number_of_queries(api, database):
    queries = []
    on_statement(database, lambda *q: queries.append(q[2]))

    def costs():
        found = []
        for path in ("/", "/experiments/first", "/experiments/first/changes"):
            queries.clear()
            api.http.get(path).raise_for_status()
            # Keys are looked up only now and then.
            found.append(sum(q.startswith("SELECT") and "FROM keys" not in q for q in queries))
        return found

    run(api, "first", (5, 100), (6, 100))
    few = costs()
    for number in range(1, 9):
        run(api, f"more-{number}", (5, 100), (6, 100))
        api.send(counts("A", 1, 9, "first", time=f"2020-01-0{number}T00:00:00Z"))
        api.edit("first", name=str(number))
        api.look("first")

    assert costs() == few
    assert 0 < max(few) <= 5
