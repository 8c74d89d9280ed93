"""Sums, counts and averages on each page, in each report and in each export."""

import csv
import io

import pytest

from tests.support import shop
from tests.support.history import finish
from tests.support.pages import charts_of, text_of
from tests.support.reporting import post

pytestmark = pytest.mark.only("sqlite")
PAGE = "/experiments/checkout"


def create(api, kind, key="checkout", **more):
    api.create(key, metrics=[{"key": "spent", "kind": kind, "event": "order"}], min_days=0, **more)


def texts_of(api, cli):
    """Each page and report that shows the deciding metric's effect."""
    report = f"/api/v1/reports/{post(api, 'reports')['id']}?format="
    paths = "/", PAGE, f"{PAGE}/stop", f"{report}html", f"{report}markdown"
    pages = [api.http.get(path) for path in paths]
    assert all(page.is_success for page in pages)
    return [*(text_of(page).replace("\\", "") for page in pages), cli("results", "checkout").stdout]


@pytest.mark.parametrize(
    ("kind", "total", "mean", "lift"),
    [
        ("sum", 18_000, "36.00", "+80.0%"),
        ("count", 300, "0.6000", "+50.0%"),
        ("average", 18_000, "60.00", "+20.0%"),
    ],
)
def test_an_amount_decides(api, cli, kind, total, mean, lift):
    create(api, kind)
    shop.visit(api, "A", 500, order=(200, 50))
    shop.visit(api, "B", 500, order=(300, 60))
    listed, page, stop, html, markdown, terminal = texts = texts_of(api, cli)
    assert all(lift in text and "Ship B" in text for text in texts)
    assert all(mean in text for text in (page, html, markdown, terminal))
    assert "Beta(" not in page.split("How to read")[0] + listed + stop

    chart = charts_of(api.http.get(PAGE))
    curve = chart["variants"][1]["curve"]
    assert not chart["isRate"]
    assert curve["means"][0] < float(mean) < curve["means"][-1]
    assert chart["variants"][1]["daily"] == [500]
    assert f"{chart['variants'][1]['course']['lift'][-1]:+.1%}" == lift

    (entry,) = post(api, "reports")["experiments"]
    assert (entry["kind"], entry["action"], entry["change"]) == (kind, "ship", "Nothing.")
    export = f"/api/v1{PAGE}/export"
    for figures in (
        entry["variants"][1],
        api.http.get(f"{export}/results.json").json()["metrics"][0]["variants"][1],
        api.http.get(f"{export}/history.json").json()["looks"][-1]["variants"][1],
        *(
            list(csv.DictReader(io.StringIO(api.http.get(f"{export}/{name}.csv").text)))[row]
            for name, row in (("results", 1), ("history", -1))  # B, on the deciding metric
        ),
    ):
        assert (float(figures["total"]), int(figures["trials"])) == (total, 500)
        assert figures["successes"] in (None, "")

    api.edit(status="stopped", decision={"variant": "B"})
    api.look()
    assert text_of(api.http.get(PAGE)).count(f"B Confirmed {mean} ") == 2  # at the stop, and now
    assert lift in text_of(api.http.get("/history"))


@pytest.mark.parametrize("kind", ["sum", "count", "average"])
def test_an_amount_with_little_or_no_data_is_shown(api, cli, kind):
    create(api, kind)
    assert "Waiting for data" in texts_of(api, cli)[1]
    for variant, orders in (("A", {}), ("B", {}), ("B", {"order": (1, 50)})):
        shop.visit(api, variant, 3, **orders)
        texts = texts_of(api, cli)
        assert all("too early to say" in text for text in texts[1:])
        assert not any("None" in text for text in texts)
    api.edit(status="stopped")
    api.look()
    assert "Too little data" in text_of(api.http.get("/history"))


def test_the_difference_stands_in_where_the_controls_mean_is_negative(api, cli):
    create(api, "sum")
    shop.visit(api, "A", 500, order=(250, -10))
    shop.visit(api, "B", 500, order=(250, 20))
    texts = texts_of(api, cli)
    assert all("+15.00" in text for text in texts)
    assert all("difference" in text.lower() for text in texts[1:])
    chart = charts_of(api.http.get(PAGE))
    assert chart["inDifferences"]
    assert chart["variants"][1]["course"]["lift"][-1] == 15


def test_an_amount_guards(api, cli):
    guardrail = {"key": "refund", "kind": "sum", "goal": "decrease", "guardrail": True}
    api.create(metrics=[{"key": "order"}, guardrail], min_days=0)
    shop.visit(api, "A", 500, order=(200, None), refund=(100, 20))
    shop.visit(api, "B", 500, order=(300, None), refund=(200, 30))
    texts = texts_of(api, cli)
    assert all("B harms refund" in text for text in texts)
    assert "B Harmful 12.00 10.67 to 13.33 6,000.00 500 units" in texts[1]


def test_the_lifts_of_rates_and_of_amounts_are_learnt_apart(api):
    finish(api, [{"A": (500, 10_000), "B": (480 + 5 * n, 10_000)} for n in range(11)])
    api.look("old-10")
    for number in range(11):
        key = f"amount-{number}"
        create(api, "sum", key)
        assert bool(api.get(f"experiments/{key}")["lift_prior"]) == (number == 10)
        if number < 10:
            shop.visit(api, "A", 100, key, order=(60, 50))
            shop.visit(api, "B", 100, key, order=(60, 30 + 6 * number))
        api.edit(key, status="stopped")
        api.look(key)

    history = api.get("history")
    of_rates, of_amounts = history["lift_prior"], history["amounts"]["lift_prior"]
    assert (of_rates["family"], of_rates["experiments"]) == ("rate", 11)
    assert (of_amounts["family"], of_amounts["experiments"]) == ("amount", 10)
    assert history["amounts"]["win_share"] > 0.4
    assert list(history["suggested_priors"]) == ["conversion"]
    page = text_of(api.http.get("/history"))
    assert "Rates Experiments learnt from 11" in page
    assert "Amounts Experiments learnt from 10" in page

    assert api.create()["lift_prior"] == of_rates
    assert api.edit(metrics=[{"key": "spent", "kind": "sum"}])["lift_prior"] == of_amounts
