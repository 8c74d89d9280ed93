from urllib.parse import quote

import pytest

from tests.support.api import conversion, counts, definition, exposure

REVENUE = {"kind": "sum", "event": "purchase", "subtract": "refund", "cap": 500}
ERRORS = {"kind": "count", "event": "error", "guardrail": True, "goal": "decrease", "always": True}


def put(api, key, fields):
    return api.http.put(f"/api/v1/metrics/{quote(key, safe='')}", json=fields)


def patch(api, **fields):
    return api.http.patch("/api/v1/experiments/checkout", json=fields)


def keys(experiment):
    return [metric["key"] for metric in experiment["metrics"]]


def refusal(response):
    assert response.status_code == 422, response.text
    return response.json()["errors"][0]


def test_a_metric_is_saved_replaced_read_and_deleted(server_api):
    key = "/Order Completed // été?#%/"
    api = server_api  # only a real server decodes a path as WSGI prescribes
    path = f"/api/v1/metrics/{quote(key, safe='')}"
    assert put(api, key, {"window_hours": 2}).json()["event"] == key
    saved = put(api, key, REVENUE).json()

    assert saved.items() >= (REVENUE | {"key": key, "window_hours": None}).items()
    assert api.get("metrics") == {"metrics": [saved]}
    assert api.http.get(path).json() == put(api, key, saved).json() == saved
    assert api.http.delete(path).status_code == 204
    assert api.http.get(path).status_code == api.http.delete(path).status_code == 404


def test_a_bad_metric_is_refused_at_its_field(api):
    for key, fields, field in [
        ("m", {"cap": 5}, "cap"),
        ("m", {"kind": "median"}, "kind"),
        ("m", {"key": "other"}, "key"),
        ("m", {"guardrail": True}, "goal"),
        ("m", {"colour": "red"}, "colour"),
        ("a\0", {}, "key"),
        ("x" * 300, {}, "key"),
    ]:
        assert refusal(put(api, key, fields))["field"] == field
    assert api.get("metrics") == {"metrics": []}


def test_an_experiment_takes_a_copy_with_its_own_fields_on_top(api):
    put(api, "revenue", REVENUE)
    api.create(metrics=[{"key": "revenue", "cap": 60}])
    put(api, "revenue", {"kind": "count"})
    api.send(exposure("u", "A"), conversion("u", "purchase", value=100))
    assert api.look()["metrics"][0]["variants"][0]["total"] == 60

    put(api, "orders", {"kind": "count", "event": "purchase"})
    revenue, orders = api.edit(metrics=[{"key": "revenue"}, {"key": "orders"}])["metrics"]

    assert revenue.items() >= (REVENUE | {"cap": 60}).items()
    assert (orders["kind"], orders["event"]) == ("count", "purchase")


def test_an_always_metric_joins_new_experiments_that_can_count_it(api):
    put(api, "errors", ERRORS)
    put(api, "bounce", {"always": True})
    put(api, "revenue", REVENUE)

    assert keys(api.create()) == ["conversion", "bounce", "errors"]
    assert api.get("experiments/checkout")["metrics"][2]["guardrail"]
    assert keys(api.create("nightly", data_kind="counts")) == ["conversion", "bounce"]
    deciding, _ = api.create("fewer", metrics=[{"key": "errors"}])["metrics"]
    assert (deciding["guardrail"], deciding["goal"]) == (False, "decrease")
    full = definition("full", metrics=[{"key": n} for n in range(49)])
    assert "always join" in refusal(api.http.post("/api/v1/experiments", json=full))["message"]


def test_a_guardrail_that_counts_cannot_feed_may_be_dropped(api):
    put(api, "errors", ERRORS)
    api.create()
    api.send(counts("A", 1, 10))

    assert keys(api.edit(metrics=[{"key": "conversion"}])) == ["conversion"]


def test_clones_loads_and_imports_are_left_as_they_are(api, cli, tmp_path):
    metrics = api.create()["metrics"]
    api.send(exposure("u", "A"))
    assert cli("export", "checkout", "--output", tmp_path / "out.jsonl").exit_code == 0
    put(api, "conversion", REVENUE)
    put(api, "errors", ERRORS)
    (tmp_path / "in.csv").write_text("variant,conversion\nA,1\nA,0\nB,1\nB,0\n")

    api.http.post("/api/v1/experiments/checkout/clone", json={"key": "cloned"})
    loaded = cli("load", tmp_path / "out.jsonl", "--experiment", "loaded")
    columns = "--variant", "variant", "--outcome", "conversion"
    imported = cli("import", tmp_path / "in.csv", "--experiment", "imported", *columns)

    assert (loaded.exit_code, imported.exit_code) == (0, 0), loaded.output + imported.output
    for key in ("cloned", "loaded", "imported"):
        assert api.get(f"experiments/{key}")["metrics"] == metrics


def test_a_guardrail_must_state_its_goal(api):
    metrics = [{"key": "purchase"}, {"key": "refund", "guardrail": True}]

    def create():
        return api.http.post("/api/v1/experiments", json=definition(metrics=metrics))

    assert refusal(create())["field"] == "metrics[1].goal"
    put(api, "refund", {"window_hours": 24})
    assert "whether more is better" in refusal(create())["message"]
    put(api, "refund", {"goal": "increase"})
    assert create().status_code == 201
    assert patch(api, metrics=[*metrics, {"key": "quit", "guardrail": True}]).status_code == 422


@pytest.mark.parametrize(("event", "default"), [(exposure("u", "A"), 7), (counts("A", 1, 9), 0)])
def test_minimums_can_only_rise_once_data_is_counted(api, event, default):
    api.create(min_days=30)
    api.edit(min_days=None, min_trials=50)
    api.send(event)

    assert patch(api, min_trials=49).status_code == 409
    assert patch(api, min_days=3).status_code == (409 if default else 200)
    api.edit(min_days=8, min_trials=51)
    refused = patch(api, min_days=None)
    assert refused.status_code == 409
    assert "min_days can only rise, and it is 8 now" in refused.text
