"""Sums, counts and averages, from events to a look."""

import csv
import random
from collections import defaultdict
from datetime import timedelta

import pytest

import likelier
from likelier import clock
from likelier.counting.verify import verify
from tests.support.api import alias, conversion, counts, exposure, rates
from tests.support.segment import deliver, track, viewed

sqlite_only = pytest.mark.only("sqlite")
KINDS = [
    {"key": kind, "kind": kind, "event": "purchase"} for kind in ("sum", "count", "average", "rate")
]
REVENUE = {"key": "revenue", "kind": "sum", "event": "purchase"}


def purchase(unit, value, **more):
    return conversion(unit, "purchase", value=value, **more)


def figures(results, name, variant=0):
    return {metric["key"]: metric["variants"][variant][name] for metric in results["metrics"]}


def check(results, key):
    return next(each for each in results["checks"] if each["key"] == key)


def test_each_kind_on_one_buyer_and_one_who_buys_nothing(api):
    api.create(metrics=KINDS)
    api.send(exposure("u", "A"), exposure("v", "A"), purchase("u", 80), purchase("u", 20))
    results = api.look()
    assert figures(results, "mean") == {"sum": 50, "count": 1, "average": 50, "rate": 0.5}
    assert figures(results, "total") == {"sum": 100, "count": 2, "average": 100, "rate": 1}
    assert set(figures(results, "trials").values()) == {2}
    assert figures(results, "alpha") == {"sum": None, "count": None, "average": None, "rate": 2}


def test_a_negative_value_is_no_success_and_zero_is_one(api):
    api.create(metrics=KINDS)
    api.send(exposure("u", "A"), exposure("v", "B"), purchase("u", -80), purchase("v", 0))
    results = api.look()
    assert figures(results, "total") == {"sum": -80, "count": 0, "average": -80, "rate": 0}
    assert figures(results, "total", 1) == {"sum": 0, "count": 1, "average": 0, "rate": 1}


@pytest.mark.parametrize("refund", [30, -30])
def test_a_refund_is_taken_off_whichever_its_sign_and_a_cap_comes_last(api, refund):
    net = REVENUE | {"subtract": "refund"}
    api.create(metrics=[net, net | {"key": "capped", "cap": 45}, KINDS[1] | {"cap": 1}])
    api.send(exposure("u", "A"), purchase("u", 60), purchase("u", 20))
    api.send(conversion("u", "refund", value=refund))
    assert figures(api.look(), "total") == {"revenue": 50, "capped": 45, "count": 1}


@sqlite_only
def test_an_average_is_over_negative_values_too(api):
    api.create(metrics=[KINDS[2]])
    api.send(exposure("u", "A"), *(purchase("u", value) for value in (80, 20, -70)))
    assert figures(api.look(), "mean") == {"average": 10, "revenue": 30}


def test_where_picks_events_by_their_attributes(api, database):
    wanted = {
        "pro": {"plan": "pro"},
        "paid": {"plan": ["pro", "team"]},
        "both": {"plan": "pro", 'a."b"': True},
        "two": {"seats": 2},
    }
    attributes = [{"plan": "pro", 'a."b"': True, "seats": 2.0}, {"plan": "pro", "seats": "2"}]
    attributes += [{"plan": "team", "seats": 2}, {"plan": ["pro"], "seats": 20}, None]
    api.create(metrics=[REVENUE])
    api.send(
        exposure("u", "A"), *(purchase("u", 10**n, attributes=a) for n, a in enumerate(attributes))
    )
    api.look()
    api.edit(metrics=[REVENUE, *(REVENUE | {"key": k, "where": w} for k, w in wanted.items())])
    expected = {"revenue": 11_111, "pro": 11, "paid": 111, "both": 1, "two": 111}
    assert figures(api.look(), "total") == expected
    assert list(verify(database)) == []


@pytest.mark.parametrize("value", [None, 1e308])
def test_a_purchase_with_no_usable_value_adds_nothing_and_a_check_says_so(api, value):
    api.create(metrics=[REVENUE])
    api.send(exposure("u", "A"), purchase("u", 5), purchase("u", value), purchase("u", value))
    results = api.look()
    assert figures(results, "total") == {"revenue": 5}
    assert check(results, "values")["status"] == "warning"
    assert "2 " in check(results, "values")["message"]


def test_an_amount_is_pending_until_its_window_closes(api, travel):
    api.create(metrics=[REVENUE | {"window_hours": 1}])
    api.send(exposure("u", "A"), purchase("u", 5))
    assert [figures(api.look(), each)["revenue"] for each in ("pending", "total")] == [1, 0]
    travel(clock.now() + timedelta(minutes=61))
    api.send(purchase("u", 100))
    assert [figures(api.look(), each)["revenue"] for each in ("pending", "total")] == [0, 5]


@sqlite_only
def test_an_order_that_a_reloaded_page_sends_again_counts_once(api):
    api.create(metrics=[REVENUE | {"event": "Order Completed"}])
    deliver(api, viewed("u", "A"))
    for message, order in enumerate(["o1", "o1", "o2"]):
        properties = {"order_id": order, "total": 27.5}
        deliver(api, track("u", "Order Completed", messageId=f"m{message}", properties=properties))
    assert figures(api.look(), "total") == {"revenue": 55}


def test_a_huge_order_that_is_voided_leaves_no_trace(api, database):
    api.create(metrics=KINDS)
    prices = random.Random(1)
    api.send(*(exposure(n, "AB"[n % 2]) for n in range(400)))
    api.send(*(purchase(n, round(prices.uniform(1, 99), 2)) for n in range(0, 400, 3)))
    before = api.look()
    mistake = api.send(purchase(0, 1e14))
    assert figures(api.look(), "total")["sum"] > 1e14
    assert list(verify(database)) == []
    api.void(mistake)
    after = api.look()
    assert (after["metrics"], after["checks"]) == (before["metrics"], before["checks"])


@sqlite_only
def test_one_giant_order_in_a_small_variant_confirms_nothing(api):
    variants = [{"key": "A", "weight": 95}, {"key": "B", "weight": 5}]
    api.create(variants=variants, metrics=[REVENUE], min_days=0)
    api.send(*(exposure(n, "B" if n < 1000 else "A") for n in range(20_000)))
    api.send(*(purchase(n, 40 + n % 21) for n in range(0, 20_000, 10)), purchase(1, 50_000))
    results = api.look()
    assert results["verdict"] != "confirmed"
    assert check(results, "outliers")["status"] == "warning"
    assert "cap" in check(results, "outliers")["next_step"]


@sqlite_only
def test_against_a_negative_mean_there_is_a_difference_and_no_lift(api):
    api.create(metrics=[REVENUE])
    api.send(*(exposure(n, "AB"[n % 2]) for n in range(400)))
    api.send(*(purchase(n, n % 5 + (8 if n % 2 else -12)) for n in range(400)))
    challenger = api.look()["metrics"][0]["variants"][1]
    assert (challenger["lift"], challenger["difference"]) == (None, pytest.approx(20))


@sqlite_only
def test_revenue_joins_a_deciding_rate_once_its_events_have_values_that_nothing_sums(api):
    api.create(metrics=[{"key": "purchase"}])
    api.send(exposure("u", "A"), conversion("u", "purchase"))
    assert figures(api.look(), "total") == {"purchase": 1}
    api.send(purchase("u", 12.5))
    assert figures(api.look(), "total") == {"purchase": 1, "revenue": 12.5}
    api.edit(metrics=[{"key": "purchase"}, REVENUE | {"key": "pro", "where": {"plan": "pro"}}])
    assert figures(api.look(), "total") == {"purchase": 1, "pro": 0, "revenue": 12.5}
    api.edit(metrics=[{"key": "purchase"}, REVENUE | {"key": "sales", "cap": 10}])
    assert figures(api.look(), "total") == {"purchase": 1, "sales": 10}


@sqlite_only
def test_revenue_joins_a_deciding_count_too(api):
    api.create(metrics=[KINDS[1] | {"cap": 1}])
    api.send(exposure("u", "A"), purchase("u", 5), purchase("u", 7))
    assert figures(api.look(), "total") == {"count": 1, "revenue": 12}


@sqlite_only
@pytest.mark.parametrize(("value", "concerns"), [(None, ["no_data"]), (-5, []), (0, [])])
def test_a_sum_guards_only_once_an_event_has_had_a_value(api, value, concerns):
    api.create(metrics=[{"key": "click"}, REVENUE | {"guardrail": True, "goal": "increase"}])
    api.send(exposure("u", "A"), purchase("u", value))
    assert [concern["kind"] for concern in api.look()["concerns"]] == concerns


def test_a_copy_that_is_loaded_beside_its_original_has_the_same_amounts(api, cli, tmp_path):
    api.create(metrics=[REVENUE])
    api.send(exposure("anon", "A"), alias("anon", "u"), purchase("u", 80), purchase("anon", 2))
    api.send(purchase("u", 5, experiment="checkout"))
    cli("export", "checkout", "-o", tmp_path / "copy.jsonl")
    cli("load", tmp_path / "copy.jsonl", "--experiment", "copy")
    for key in ("checkout", "copy"):
        assert figures(api.look(key), "total") == {"revenue": 87}


@sqlite_only
def test_counts_are_refused_for_an_amount(api):
    api.create(metrics=[REVENUE])
    refused = api.http.post("/api/v1/events", json=counts("A", 1, 2))
    assert (refused.status_code, "is an amount" in refused.text) == (422, True)


@sqlite_only
@pytest.mark.parametrize(("last_day", "status"), [(4, "warning"), (21, "ok")])
def test_the_arrival_check_names_a_metric_whose_events_have_stopped(api, last_day, status):
    api.create(metrics=[{"key": "purchase"}, {"key": "rare"}])
    for day in range(21):
        time, units = (
            (clock.now() - timedelta(days=20 - day)).isoformat(),
            range(100 * day, 100 * day + 100),
        )
        api.send(*(exposure(n, "AB"[n % 2], time=time) for n in units))
        api.send(*(conversion(n, "purchase", time=time) for n in units[:6] if day < last_day))
        api.send(*(conversion(n, "rare", time=time) for n in units[:1] if day == 10))
    found = check(api.look(), "arrival")
    assert (found["status"], "purchase" in found["message"]) == (status, status == "warning")
    assert "rare" not in found["message"]


def test_the_server_and_analyze_agree_whatever_the_order_of_events(api, database):
    chance, start = random.Random(2), "2026-03-01T09:00:00Z"
    table, events = defaultdict(list), []
    for n in range(1500):
        variant = chance.choice("ABC")
        orders = [round(chance.lognormvariate(3, 1), 2) for _ in range(chance.choice([0, 0, 1, 3]))]
        events += [exposure(f"anon{n}", variant, time=start), alias(f"anon{n}", n)]
        events += [purchase(chance.choice([n, f"anon{n}"]), value) for value in orders]
        for name, value in (
            ("group", variant),
            ("sum", sum(orders)),
            ("count", len(orders)),
            ("rate", bool(orders)),
        ):
            table[name].append(value)
    api.create(variants="ABC", metrics=[KINDS[0], KINDS[1], KINDS[3]], min_days=0)
    chance.shuffle(events)
    for part in range(4):
        api.send(*events[part::4])
        results = api.look()
    kinds = {kind: kind for kind in ("sum", "count", "rate")}
    expected = likelier.analyze(table, variant="group", control="A", metrics=kinds)
    assert (results["verdict"], results["leader"]) == (expected.verdict, expected.leader)
    for ours, theirs in zip(results["metrics"], expected.metrics, strict=True):
        for found, wanted in zip(
            ours["variants"], sorted(theirs.variants, key=lambda v: v.key), strict=True
        ):
            for name in ("trials", "total", "mean", "interval", "p_best", "lift", "evidence"):
                figure = getattr(wanted, name)
                assert found[name] == (figure and pytest.approx(figure, rel=1e-6, abs=1e-6))
    assert list(verify(database)) == []


def test_cdnow_in_october_1997(api, datasets):
    with (datasets / "cdnow.csv").open() as file:
        orders = list(csv.DictReader(file))
    period = {"starts_at": "1997-10-01T00:00:00Z", "ends_at": "1997-10-28T23:59:59Z"}
    api.create(variants=["even", "odd"], metrics=KINDS, **period)
    api.send(
        *(
            purchase(o["customer"], float(o["amount"]), time=f"{o['date']}T12:00:00Z")
            for o in orders
        )
    )
    customers = {order["customer"] for order in orders}
    api.send(
        *(exposure(c, ["even", "odd"][int(c) % 2], time=period["starts_at"]) for c in customers)
    )
    results = api.look()
    assert rates(results, 3) == {"even": (848, 11_785), "odd": (879, 11_785)}
    for variant, (total, number) in enumerate([(40_988.16, 1125), (40_518.11, 1201)]):
        found = figures(results, "total", variant)
        assert (found["sum"], found["count"]) == (total, number)
        assert figures(results, "mean", variant)["average"] == pytest.approx(total / number)


@sqlite_only
def test_the_rounds_of_cookie_cats_and_the_player_who_dominates(api, datasets):
    with (datasets / "cookie_cats.csv").open() as file:
        players = list(csv.DictReader(file))
    rounds = {"key": "rounds", "kind": "sum", "event": "played"}
    api.create(
        variants=["gate_30", "gate_40"], metrics=[rounds, rounds | {"key": "capped", "cap": 1000}]
    )
    api.send(*(exposure(player["userid"], player["version"]) for player in players))
    api.send(*(conversion(p["userid"], "played", value=int(p["sum_gamerounds"])) for p in players))
    results = api.look()
    means = [
        round(variant["mean"], 3) for each in results["metrics"] for variant in each["variants"]
    ]
    assert means == [52.456, 51.299, 50.952, 50.846]
    outliers = check(results, "outliers")
    assert (outliers["status"], "gate_30" in outliers["message"]) == ("warning", True)
