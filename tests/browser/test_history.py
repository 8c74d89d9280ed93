import pytest
from playwright.sync_api import expect

from tests.support.history import finish


@pytest.mark.only("sqlite")
def test_the_page_grows_with_the_history(page, server_api, check_accessibility):
    page.goto("/history")
    expect(page.get_by_text("a flagged lift is probably overstated")).to_be_visible()

    finish(server_api, [{"A": (500, 10_000), "B": (450 + 15 * n, 10_000)} for n in range(10)])
    finish(server_api, [{"A": (50, 1000), "<b>B</b>": (65, 1000)}], "last")
    page.reload()
    expect(page.locator(".stats")).to_contain_text("11")
    expect(page.locator(".bands li")).to_have_count(9)
    newest = page.locator("tbody tr").first
    expect(newest).to_contain_text("<b>B</b> on conversion")
    expect(newest).to_contain_text("+29.6%")
    check_accessibility(page)
