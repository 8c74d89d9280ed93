import pytest
from playwright.sync_api import expect

from tests.support.receivers import Receiver
from tests.support.reporting import COUNTS, HOSTILE, make

pytestmark = pytest.mark.only("sqlite")


def test_from_a_new_destination_to_a_report_that_was_sent(page, api, check_accessibility):
    for verdict in COUNTS:
        make(api, verdict, verdict, name=HOSTILE if verdict == "flagged" else verdict)
    with Receiver() as receiver:
        page.goto("/reports")
        page.get_by_role("link", name="Add a destination").click()
        page.get_by_label("Name").fill("Pipeline")
        page.get_by_label("URL").fill(receiver.url)
        check_accessibility(page)
        page.get_by_role("button", name="Save").click()
        secret = page.locator("pre code").inner_text()
        page.get_by_role("link", name="Done").click()
        page.get_by_role("button", name="Send a test").click()
        expect(page.get_by_role("status")).to_contain_text("The test was sent")
        assert receiver.requests[0].verified(secret)["type"] == "destination.test"
        check_accessibility(page)

        page.get_by_role("link", name="Schedules").click()
        page.get_by_role("link", name="New schedule").click()
        page.get_by_label("Time zone").fill("Asia/Tokyo")
        page.get_by_role("button", name="Show the next runs").click()
        expect(page.get_by_role("status")).to_contain_text("08:00 JST")
        check_accessibility(page)
        page.get_by_role("button", name="Save").click()
        page.get_by_role("button", name="Run now Weekly report").click()

        report = page.frame_locator("iframe")
        expect(report.get_by_role("heading", level=2)).to_have_text(["Ship", "Fix", "Stop", "Wait"])
        expect(report.get_by_role("link", name=HOSTILE)).to_be_visible()
        page.wait_for_load_state()
        assert page.frames[1].evaluate("document.documentElement.scrollHeight <= innerHeight")
        page.route("/favicon.ico", lambda route: route.fulfill(status=204))  # the report names none
        page.get_by_role("link", name="Open to print").click()
        page.wait_for_url("**/*format=html")
        check_accessibility(page)
        page.get_by_role("link", name="confirmed").click()
        page.wait_for_url("**/experiments/confirmed")
