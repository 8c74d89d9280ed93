from datetime import timedelta

import pytest

from likelier import clock
from tests.support.api import conversion, counts, definition, exposure, rates

URL = "/api/v1/experiments"
METRICS = [{"key": "buy"}, {"key": "errors", "guardrail": True, "goal": "decrease"}]


def test_defaults(api):
    created = api.create()
    assert created == api.get("experiments/checkout")
    assert created["variants"][1] == {"key": "B", "weight": 1, "value": "B"}
    assert [metric["key"] for metric in created["metrics"]] == ["conversion"]
    assert (created["status"], created["threshold"], created["min_trials"]) == (
        "running",
        0.95,
        100,
    )
    assert created["seed"] != api.create("other")["seed"]


def test_lists_filter_search_and_page(api):
    api.create("one", name="Größe 100%")
    api.create("two", status="draft")
    api.create("three", status="draft")
    api.edit("three", archived=True)

    def keys(query):
        return [found["key"] for found in api.get(f"experiments?{query}")["experiments"]]

    assert keys("") == ["two", "one"]
    assert keys("status=draft") == keys("limit=1") == ["two"]
    assert keys("search=GRÖSSE") == keys("search=%25") == keys("offset=1") == ["one"]
    assert keys("archived=true") == ["three"]
    assert api.http.get(f"{URL}?limit=x").status_code == 422


def test_a_bad_definition_names_its_field(api):
    for fields, field in [
        ({"key": "a/b"}, "key"),
        ({"key": ".."}, "key"),
        ({"variants": "A"}, "variants"),
        ({"variants": range(21)}, "variants"),
        ({"variants": [1, "1"]}, "variants"),
        ({"variants": ["A", "B\0"]}, "variants[1].key"),
        ({"variants": ["A", {"key": "B", "weight": 0}]}, "variants[1].weight"),
        ({"metrics": []}, "metrics"),
        ({"metrics": [{"key": "m", "prior": {"alpha": 0}}]}, "metrics[0].prior.alpha"),
        ({"metrics": [{"key": "m", "prior": {"beta": -1}}]}, "metrics[0].prior.beta"),
        ({"metrics": [{"key": "m", "prior": {"beta": "NaN"}}]}, "metrics[0].prior.beta"),
        ({"metrics": [{"key": "m", "guardrail": True}]}, "metrics[0].guardrail"),
        ({"threshold": 95}, "threshold"),
        ({"treshold": 0.9}, "treshold"),
        ({"starts_at": "2026-02-01T00:00:00Z", "ends_at": "2026-01-01T00:00:00Z"}, "ends_at"),
    ]:
        response = api.http.post(URL, json=definition(**fields))
        assert (response.status_code, response.json()["errors"][0]["field"]) == (422, field)
    assert api.get("experiments")["total"] == 0
    assert api.http.get(f"{URL}/a%00").status_code == 404


def test_what_shapes_the_verdict_is_fixed_once_data_is_counted(api):
    api.create(metrics=METRICS)
    api.edit(threshold=0.99)
    api.send(exposure("u", "A"))
    api.edit(ends_at="2020-01-01T00:00:00Z")  # which uncounts it, and must reopen nothing
    for change in [
        {"variants": [{"key": key} for key in "ABC"]},
        {"variants": [{"key": "A", "weight": 9}, {"key": "B"}]},
        {"seed": "other"},
        {"threshold": 0.9},
        {"min_lift": 0.1},
        {"starts_at": "2019-01-01T00:00:00Z"},
        {"metrics": [{"key": "new"}, *METRICS]},
        {"metrics": METRICS[:1]},
        *(
            {"metrics": [METRICS[0] | part, METRICS[1]]}
            for part in ({"prior": {"alpha": 2}}, {"goal": "decrease"}, {"window_hours": 1})
        ),
    ]:
        response = api.http.patch(f"{URL}/checkout", json=change)
        assert (response.status_code, "clone" in response.json()["detail"]) == (409, True), change
    api.edit(name="Checkout", threshold=0.99, ends_at=None)
    assert rates(api.look())["A"] == (0, 1)


def test_a_metric_added_later_is_counted_from_the_log(api):
    api.create(metrics=METRICS[:1])
    api.send(exposure("u", "A"), exposure("v", "B"), conversion("v", "errors"))
    api.edit(metrics=METRICS)
    assert rates(api.look(), metric=1) == {"A": (0, 1), "B": (1, 1)}


def test_only_events_between_start_and_stop_count(api):
    api.create(status="draft")
    api.send(exposure("tester", "A"))
    api.edit(variants=[{"key": key} for key in "ABC"])
    assert api.edit(status="running")["starts_at"]
    api.send(exposure("tester", "B"), exposure("u", "A"))
    api.send(conversion("u", time=(clock.now() + timedelta(hours=1)).isoformat()))
    assert api.edit(status="stopped")["ends_at"]
    api.send(exposure("late", "A"), conversion("tester"))
    results = api.look()
    assert rates(results) == {"A": (0, 1), "B": (0, 1), "C": (0, 0)}
    assert results["excluded"]["outside_period"] == 2
    for later in (None, "2999-01-01T00:00:00Z"):
        assert api.http.patch(f"{URL}/checkout", json={"ends_at": later}).status_code == 409


@pytest.mark.parametrize(
    ("status", "change"),
    [
        ("draft", {"status": "stopped"}),
        ("running", {"status": "draft"}),
        ("running", {"traffic": 0.1}),
        ("running", {"archived": True}),
        ("running", {"decision": {"variant": "B"}}),
        ("stopped", {"status": "running"}),
    ],
)
@pytest.mark.only("sqlite")
def test_steps_out_of_order_are_refused(api, status, change):
    created = api.create(status=status, traffic=0.5)
    assert api.http.patch(f"{URL}/checkout", json=change).status_code == 409
    assert api.get("experiments/checkout") == created


def test_a_stop_records_the_decision_and_the_look_for_good(api):
    api.create()
    api.send(counts("A", 10, 200), counts("B", 20, 200))
    seen = api.look()
    api.edit(status="stopped", decision={"variant": "B", "note": "Deadline"})
    api.send(counts("A", 90, 800, time="2026-01-01T00:00:00Z"))
    assert rates(api.look())["A"] == (100, 1000)
    record = api.get("experiments/checkout/decision")
    assert (record["variant"], record["note"], record["look"]) == ("B", "Deadline", seen)
    assert "tests" in record["by"]
    changes = api.get("experiments/checkout/changes")["changes"]
    assert [change["action"] for change in changes] == ["stopped", "created"]
    assert changes[0]["fields"]["status"] == ["running", "stopped"]


def test_correcting_the_split_unblocks_and_moves_no_unit(api):
    created = api.create()
    api.send(counts("A", 450, 9000), counts("B", 50, 1000))
    assert api.look()["verdict"] == "blocked"
    assert api.http.post(f"{URL}/checkout/split", json={"weights": {"A": 9}}).status_code == 422
    corrected = api.http.post(f"{URL}/checkout/split", json={"weights": {"B": 1, "A": 9}}).json()
    assert corrected["variants"] == created["variants"]
    assert api.results()["stale"]
    assert api.look()["verdict"] == "collecting"


def test_a_clone_is_a_draft_with_no_data(api):
    original = api.create(metrics=METRICS, hypothesis="Fewer fields")
    api.send(counts("A", 1, 2))
    clone = api.http.post(f"{URL}/checkout/clone", json={"key": "again", "min_lift": 0.1}).json()
    assert (clone["status"], clone["min_lift"]) == ("draft", 0.1)
    assert (clone["metrics"], clone["hypothesis"]) == (original["metrics"], "Fewer fields")
    assert clone["seed"] != original["seed"]
    assert rates(api.look("again"))["A"] == (0, 0)


@pytest.mark.parametrize(("looked", "trials"), [(True, 200), (False, 1000)])
@pytest.mark.only("sqlite")
def test_a_stop_keeps_a_look_with_data_and_says_if_it_was_stale(api, looked, trials):
    api.create()
    api.send(counts("A", 10, 200))
    if looked:
        api.look()
    api.send(counts("A", 0, 800))
    api.edit(status="stopped")
    look = api.get("experiments/checkout/decision")["look"]
    assert (rates(look)["A"], look["stale"]) == ((10, trials), looked)


@pytest.mark.only("sqlite")
def test_compare_reads_integer_keys_as_text(api):
    variants = [{"key": key, "successes": 5, "trials": 100} for key in (0, 1)]
    answer = api.http.post("/api/v1/compare", json={"variants": variants})
    assert list(rates(answer.json())) == ["0", "1"]


def test_an_experiment_can_be_read_changed_and_sent_back_whole(api):
    api.create()
    api.send(counts("A", 1, 2))
    for status in ("running", "stopped"):
        whole = api.edit(status=status) | {"name": status}
        assert api.http.patch(f"{URL}/checkout", json=whole).json()["name"] == status
    assert api.http.patch(f"{URL}/checkout", json=whole | {"imported": True}).status_code == 422
