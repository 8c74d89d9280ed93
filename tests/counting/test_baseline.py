import json
from datetime import timedelta
from statistics import mean, stdev

import pytest

import likelier
from likelier import clock
from likelier.counting import baseline
from tests.support.api import conversion, exposure

UNITS, DAYS = 1000, 10
SPENT = [20.0 + n % 70 if n % 10 == 3 else 0.0 for n in range(UNITS)]


def ago(days):
    return (clock.now() - timedelta(days=days)).isoformat()


def visit(n):
    time = ago(1 + DAYS * n / UNITS)
    yield conversion(f"u{n}", "view", time=time)
    yield exposure(f"u{n}", "AB"[n % 2], time=time)
    if SPENT[n]:
        plan = {"plan": "pro" if n % 20 == 3 else "free"}
        yield conversion(f"u{n}", "purchase", value=SPENT[n], time=ago(0.5), attributes=plan)


@pytest.fixture
def shop(api):
    """Its experiment has no metric on purchases."""
    api.create()
    for start in range(0, UNITS, 100):
        api.send(*(event for n in range(start // 100, UNITS, 10) for event in visit(n)))
    return api


def plan(api, **query):
    return api.http.get("/api/v1/plan", params={"min_lift": 0.1, **query})


def taken(api, **query):
    response = plan(api, **query)
    assert response.is_success, response.text
    return response.json()["baseline"]["taken"]


def test_a_rate_is_out_of_the_exposed_and_not_of_those_with_events(shop):
    shop.create("small")
    shop.send(
        exposure("elsewhere", "A", "small"),
        conversion("stranger", "purchase"),
        exposure("long ago", "A", time=ago(40)),
        exposure("u0", "A"),
        conversion("u0", "purchase", time=ago(5)),  # before the exposure
    )
    shop.void(shop.send(conversion("u1", "purchase")))

    found = plan(shop, metric="purchase").json()

    assert found["baseline"]["taken"] == pytest.approx({"rate": 0.1, "daily_units": 100}, rel=0.002)
    assert (found["rate"], found["baseline"]["units"]) == (0.1, UNITS)
    assert "from 1,000 units that were in the experiment checkout over 10.0 days" in str(found)
    assert (
        found["confirmation"]["median_units"] == likelier.plan(0.1, 0.1).confirmation.median_units
    )


def test_an_amount_means_what_it_does_in_an_experiment(shop):
    wanted = ["pro", *map(str, range(99))]
    fields = {"kind": "sum", "event": "purchase", "subtract": "refund", "cap": 60}
    shop.http.put("/api/v1/metrics/revenue", json=fields | {"where": {"plan": wanted}})
    shop.send(conversion("u3", "refund", value=3, attributes={"plan": "pro"}))
    amounts = [min(spent, 60) * (n % 20 == 3) - 3 * (n == 3) for n, spent in enumerate(SPENT)]

    assert taken(shop, metric="revenue", daily_units=5) == pytest.approx(
        {"mean": mean(amounts), "spread": stdev(amounts), "nonzero_share": 0.05}
    )
    orders = [spent for spent in SPENT if spent]
    average = taken(shop, metric="purchase", kind="average")
    assert average["mean"] == pytest.approx(mean(orders))
    assert average["spread"] / UNITS**0.5 == pytest.approx(stdev(orders) / 10, rel=0.01)


def test_given_figures_come_first_and_an_event_can_supply_the_units(shop):
    assert taken(shop, metric="unheard of", rate=0.3).keys() == {"daily_units"}
    assert "baseline" not in plan(shop, metric="purchase", rate=0.3, daily_units=9).json()
    shop.send(*(conversion(f"v{n}", "view") for n in range(UNITS)))
    assert taken(shop, metric="purchase", units_from="view")["rate"] == 0.05


def test_it_says_why_it_cannot_tell(shop, travel):
    def refusal(**query):
        response = plan(shop, **query)
        assert response.status_code == 422
        return response.json()["detail"]

    shop.send(*(conversion(f"u{n}", "refund") for n in range(24)))
    shop.http.put("/api/v1/metrics/slow", json={"event": "purchase", "window_hours": 24 * 20})
    assert "24 had refund, and it takes 25" in refusal(metric="refund")
    assert "0 had a value on view" in refusal(metric="view", kind="sum")
    assert "which is an amount" in refusal(metric="purchase", kind="sum", rate=0.1)
    assert "whose window has closed" in refusal(metric="slow")
    assert "rate of 100%" in refusal(metric="purchase", units_from="purchase")
    assert "units_from: is no experiment" in refusal(metric="purchase", units_from="typo")
    travel(clock.now() + timedelta(days=40))
    assert "no unit was exposed" in refusal(metric="purchase")


def test_a_long_log_is_sampled_without_favouring_regulars(api, monkeypatch):
    api.create()
    for part in range(40):
        times = {n: ago(2 + DAYS * n / 2000) for n in range(part, 2000, 40)}
        api.send(*(exposure(f"u{n}", "A", time=time) for n, time in times.items()))
    regulars = [f"u{n}" for n in range(2000) if n // 40 % 5 == 0]
    api.send(*(conversion(unit, "purchase") for unit in regulars))
    for start in range(0, 2000, 50):
        api.send(*(exposure(unit, "A") for unit in (regulars * 5)[start : start + 50]))
    monkeypatch.setattr(baseline, "EVENTS_READ", 2000)

    found = plan(api, metric="purchase").json()["baseline"]

    assert found["sampled"]
    assert found["units"] < 1500
    assert found["taken"]["rate"] == 0.2
    assert found["taken"]["daily_units"] == pytest.approx(200, rel=0.3)


def test_the_command_plans_from_events_too(shop, cli):
    shop.http.put("/api/v1/metrics/cost", json={"event": "purchase", "goal": "decrease"})
    line = "plan", "--metric", "cost", "--kind", "sum", "--min-lift", "0.1"

    found = json.loads(cli(*line, "--json").stdout)

    assert found == plan(shop, metric="cost", kind="sum").json()
    assert found != plan(shop, metric="cost", kind="sum", goal="increase").json()
    assert found["baseline"]["note"] in cli(*line).stdout
    assert f"a mean of {mean(SPENT):.3f} by 10%" in cli(*line).stdout
