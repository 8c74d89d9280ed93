import pytest
from playwright.sync_api import expect

from tests.support.api import conversion, exposure, rates
from tests.support.spam import A_LEAD, AN_ADVERT, HAM, SPAM

pytestmark = pytest.mark.only("sqlite")


def test_train_review_and_release(page, server_api, check_accessibility):
    server_api.create(variants=["plain", "zebra"])
    server_api.send(*(exposure(unit, "zebra") for unit in range(3)))
    page.goto("/spam")
    check_accessibility(page)

    def train(smoothing):
        # Padded past the size that other forms may have.
        rows = [f'{"spam" if text in SPAM else "ham"},"{text}"' for text in SPAM + HAM]
        content = "\n".join(rows + [" " * 1000] * 1100).encode()
        file = {"name": "labels.csv", "mimeType": "text/csv", "buffer": content}
        page.get_by_label("Labelled file").set_input_files(file)
        page.get_by_label("Metric", exact=True).fill("conversion")
        page.get_by_label("Smoothing").fill(smoothing)
        page.get_by_role("button", name="Train").click()

    train("0")
    expect(page.get_by_text("With 0, a word seen")).to_be_in_viewport()
    train("")
    expect(page.get_by_text("Holding spam")).to_be_visible()

    markup = f"<img src=x onerror=alert(1)> {AN_ADVERT} {'w' * 300}"
    texts = [A_LEAD, AN_ADVERT, markup]
    server_api.send(*(conversion(unit, text=text) for unit, text in enumerate(texts)))
    page.goto("/spam")
    rows = page.locator(".messages li")
    expect(rows.locator(".message-text")).to_have_text([markup, AN_ADVERT])
    expect(rows.last.locator(".words")).to_contain_text("casino")
    assert "zebra" not in page.content()
    check_accessibility(page)

    rows.last.get_by_role("button", name="Real: release").click()
    expect(rows).to_have_count(1)
    assert rates(server_api.look())["zebra"] == (2, 3)
    page.get_by_role("link", name="Not held").click()
    rows.filter(has_text=A_LEAD).get_by_role("button", name="Spam").click()
    expect(page.get_by_text("7 real and 7 spam")).to_be_visible()
    page.get_by_role("button", name="Release all").click()
    expect(page.get_by_text("Released 1 conversion.")).to_be_visible()
    page.get_by_role("button", name="Delete the filter").click()
    expect(page.get_by_text("No filter")).to_be_visible()
    expect(rows).to_contain_text([A_LEAD])
    assert rates(server_api.look())["zebra"] == (2, 3)
