import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.only("sqlite")

FILE = "March test\n\nUser ID;Group;Day;Bought;<b>Returned</b>\n" + "".join(
    f"{n:03};gate_{30 + n % 2 * 10};0{n % 5 + 1}/04/2026;{n % 4 == 1};{n % 3 % 2}\n"
    for n in range(400)
)


def test_a_file_goes_to_a_verdict_and_is_undone(page, check_accessibility):
    page.goto("/import")
    file = {"name": "March test.csv", "mimeType": "text/csv", "buffer": FILE.encode()}
    page.get_by_label("Files").set_input_files(file)
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("cell", name="000", exact=True)).to_be_visible()
    for label, column in (("Variant", "Group"), ("Unit id", "User ID"), ("Time", "Day")):
        expect(page.get_by_label(label, exact=True)).to_have_value(column)
    page.get_by_role("checkbox", name="<b>Returned</b>").check()
    page.get_by_label("Control").fill("gate_30")
    page.get_by_role("button", name="Import", exact=True).click()

    expect(page.get_by_text("day and month cannot be told apart")).to_be_visible()
    check_accessibility(page)
    page.get_by_label("03/04/2026 is").select_option("dmy")
    page.get_by_role("button", name="Import", exact=True).click()

    expect(page.get_by_role("row", name="Bought gate_40 100 200 50")).to_be_visible()
    expect(page.get_by_role("cell", name="<b>Returned</b>")).to_have_count(2)
    page.get_by_role("link", name="Open the results").click()
    with page.expect_download() as download:
        page.locator("a[href$='/events.csv']").dispatch_event("click")
    assert download.value.path().read_text().count("exposure") == 400

    page.goto("/import")
    check_accessibility(page)
    page.get_by_role("button", name="Undo batch 1").click()
    expect(page.get_by_role("cell", name="Undone")).to_be_visible()
