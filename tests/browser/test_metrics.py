from datetime import timedelta

import pytest
from playwright.sync_api import expect

from likelier import clock
from tests.browser.test_experiments import follow, press
from tests.support.api import conversion, exposure

pytestmark = pytest.mark.only("sqlite")


def test_from_an_arriving_event_to_a_planned_experiment(page, server_api, check_accessibility):
    server_api.create("earlier")
    times = [(clock.now() - timedelta(hours=n)).isoformat() for n in range(200)]
    server_api.send(
        *(exposure(n, "A", "earlier", time=time) for n, time in enumerate(times)),
        *(conversion(n, "purchase", value=20 + n) for n in range(40)),
    )

    follow(page, "Metrics")
    follow(page, "Make a metric of purchase")
    page.get_by_label("Metric", exact=True).fill("revenue")
    page.get_by_label("Subtract").fill("refund")
    page.get_by_label("Cap").fill("500")
    check_accessibility(page)
    press(page, "Save")
    expect(page.get_by_text("total value of “purchase” less “refund”, up to 500")).to_be_visible()
    check_accessibility(page)
    follow(page, "Plan revenue")
    expect(page.locator(".estimate")).to_contain_text("a mean of 7.900")
    check_accessibility(page)

    follow(page, "Plan an experiment")
    page.get_by_text("Take the figures from your events").click()
    page.get_by_label("Metric", exact=True).fill("purchase")
    press(page, "Plan")
    expect(page.locator(".estimate")).to_contain_text("a rate of 20.00% and 24.1 new units a day")

    page.goto("/experiments/-/new")
    page.get_by_label("Name", exact=True).fill("Coupon")
    expect(page.get_by_label("Cap")).to_be_hidden()
    metric = page.get_by_label("Metric", exact=True)
    metric.fill("revenue")
    metric.fill("revenue later")
    expect(page.get_by_label("Cap")).to_have_value("")
    metric.fill("revenue")
    page.get_by_text("What it counts: sum of purchase").click()
    expect(page.get_by_label("Cap")).to_have_value("500")
    page.get_by_label("Cap").fill("")
    page.get_by_label("Smallest lift").fill("10")
    expect(page.locator("#estimate")).to_contain_text("200 units that were in the experiment")
    press(page, "Add a metric")
    page.keyboard.type("error")
    page.get_by_label("Role").last.select_option("Guardrail")
    press(page, "Create and start")
    expect(page.get_by_text("whether more is better")).to_be_visible()
    check_accessibility(page)
    page.get_by_label("Better is").last.select_option("Lower")
    press(page, "Create and start")
    follow(page, "Set-up")
    check_accessibility(page)

    revenue, error = server_api.get("experiments/coupon")["metrics"]
    assert (revenue["kind"], revenue["subtract"], revenue["cap"]) == ("sum", "refund", None)
    assert (error["guardrail"], error["goal"]) == (True, "decrease")
