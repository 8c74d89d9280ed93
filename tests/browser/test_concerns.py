import pytest
from playwright.sync_api import expect

from tests.support import shop


@pytest.mark.only("sqlite")
def test_a_coupon_is_weighed_and_then_judged_on_revenue(page, server_api, check_accessibility):
    shop.coupon(server_api)
    page.goto("/")
    expect(page.locator("tbody .concern")).to_contain_text("on revenue: -14.0%")
    page.get_by_role("link", name="checkout").click()
    expect(page.locator(".verdict.caution h2")).to_have_text("B wins on purchase, with 1 concern")
    check_accessibility(page)
    page.get_by_role("link", name="Record the decision").click()
    expect(page.get_by_role("radio", checked=True)).to_have_count(0)

    server_api.create("money", metrics=[{"key": "purchase", "kind": "sum"}])
    shop.visit(server_api, "A", 300, "money", purchase=(100, 60))
    shop.visit(server_api, "B", 300, "money", purchase=(100, 66))
    server_api.look("money")
    page.goto("/experiments/money")
    expect(page.locator("#chart-posteriors .scatterlayer .trace")).to_have_count(2)
    expect(page.locator("#chart-posteriors .xaxislayer-above")).to_contain_text("20")
    expect(page.locator("#chart-posteriors .xaxislayer-above")).not_to_contain_text("%")
    check_accessibility(page)
