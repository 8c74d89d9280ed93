import msgspec
import pytest

import likelier
from tests.support.pages import error_at, fields_of, text_of

pytestmark = pytest.mark.only("sqlite")

A, B = {"key": "A", "successes": 50, "trials": 1000}, {"key": "B", "successes": 65, "trials": 1000}


def as_json(result):
    return msgspec.json.decode(msgspec.json.encode(result))


def ask(api, path, typed):
    return api.http.get(path, params=fields_of(api.http.get(path)) | typed)


def test_the_api_answers_as_python_does(api):
    plan = api.get("plan?rate=0.05&min_lift=0.1&daily_units=2000&weights=90,10&goal=decrease")
    body = {"variants": [A, B], "prior": {"alpha": 2, "beta": 30}, "threshold": 0.9}
    result = api.http.post("/api/v1/compare", json=body).json()

    counts = {"A": (50, 1000), "B": (65, 1000)}
    assert result == as_json(likelier.compare(counts, prior=(2, 30), threshold=0.9))
    assert plan == as_json(
        likelier.plan(0.05, 0.1, daily_units=2000, weights=[90, 10], goal="decrease")
    )


def test_the_api_names_the_field_that_is_wrong(api):
    def fault(response):
        assert response.status_code == 422
        return response.json()["errors"][0]["field"]

    for query, field in [
        ("min_lift=0.1", "rate"),
        ("rate=5&min_lift=0.1", "rate"),
        ("rate=nan&min_lift=0.1", "rate"),
        ("rate=1e-300&min_lift=0.1", "rate"),
        ("rate=0.95&min_lift=0.1", "min_lift"),
        ("rate=0.05&min_lift=0.1&weights=1,x", "weights"),
        ("rate=0.05&min_lift=0.1&weights=1,nan", "weights"),
        ("rate=0.05&min_lift=0.1&weights=1,1&variants=3", "weights"),
        ("rate=0.05&min_lift=0.1&dayly_units=5", "dayly_units"),
    ]:
        assert fault(api.http.get(f"/api/v1/plan?{query}")) == field, query
    for variants, field in [
        ([A], "variants"),
        ([A, A], "variants[1].key"),
        ([A, B | {"successes": 1001}], "variants[1].successes"),
        ([A | {"weight": 2}, B], "variants[1].weight"),
    ]:
        assert fault(api.http.post("/api/v1/compare", json={"variants": variants})) == field


def test_the_calculator_gives_the_verdict_on_what_is_typed(api):
    assert "P(B>A) = 0.9245" in text_of(ask(api, "/calculator", {}))

    third = {"variants[9].successes": "120", "variants[9].trials": "1,000"}
    assert "Ship C" in text_of(ask(api, "/calculator", third))
    assert "120 / 1,000" in text_of(
        ask(api, "/calculator", third | {"variants[9].trials": "1.000"})
    )

    refused = ask(api, "/calculator", third | {"variants[9].successes": "2000"})
    assert error_at(refused, "variants[9].successes") == "cannot be more than the trials"
    assert fields_of(refused)["variants[9].trials"] == "1,000"


def test_the_planner_takes_percentages(api):
    typed = {"rate": "20%", "min_lift": "5", "daily_units": "1,000", "win_share": "30"}
    plan = likelier.plan(0.2, 0.05, daily_units=1000, win_share=0.3)

    text = text_of(ask(api, "/calculator/plan", typed))

    assert f"About {plan.confirmation.median_days} days to confirm a lift of 5%" in text
    assert f"{plan.flag_worth.chance_real:.1%}" in text
    assert error_at(ask(api, "/calculator/plan", {"rate": "120"}), "rate") == "must be below 100%"


def test_an_amount_is_planned_from_its_mean_and_spread(api):
    plan = likelier.plan(min_lift=0.1, mean=3.5, spread=20, daily_units=2000)
    typed = {"rate": "", "mean": "3,5", "spread": "20"}

    assert api.get("plan?mean=3.5&spread=20&min_lift=0.1&daily_units=2000") == as_json(plan)
    days = f"About {plan.confirmation.median_days} days"
    assert days in text_of(ask(api, "/calculator/plan", typed))
    assert "required" in error_at(ask(api, "/calculator/plan", typed | {"spread": ""}), "spread")
    assert "beside a mean" in error_at(ask(api, "/calculator/plan", typed | {"rate": "5"}), "rate")
