"""A real Chromium on a real server. Whatever a page reports as an error fails the test.

def test_keys_page(page, check_accessibility):
    page.goto("/keys")
    check_accessibility(page)
"""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from likelier.access.links import Purpose
from likelier.access.people import create_person, link_token
from tests.support.needs import missing
from tests.support.people import PASSWORD

PATIENCE = 30_000  # milliseconds


@pytest.fixture(scope="package")
def browser():
    """Not for the whole session: while Playwright runs, no other test can start an event loop."""
    programs = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    if not (chromium := next(filter(None, programs), None)):
        missing("Chromium is not installed")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def open_page(browser):
    """Opens a page in a new profile. Keywords are Playwright's, such as color_scheme="dark"."""
    contexts, errors = [], []

    def open_page(base_url, **options):
        context = browser.new_context(base_url=base_url, **options)
        contexts.append(context)
        page = context.new_page()

        def on_console(message):
            # Chromium also logs a page that is itself a refusal, such as a form shown again.
            refusal = "status of 4" in message.text and message.location["url"] in visited
            if message.type == "error" and not refusal:
                errors.append(f"{message.text} ({message.location['url']})")

        visited = set()
        page.on("request", lambda asked: asked.is_navigation_request() and visited.add(asked.url))
        page.on("console", on_console)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("dialog", lambda dialog: dialog.accept())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page_as(server, database, open_page):
    """Opens a page of `server`, signed in as a new person with this role."""

    def page_as(role, **options):
        email = f"{role}@example.com"
        create_person(database, email, PASSWORD, role)
        page = open_page(server.url, **options)
        page.goto(f"/enter/{link_token(database, Purpose.ENTER, email)}?next=/account")
        return page

    return page_as


@pytest.fixture
def page(page_as):
    return page_as("admin")


@pytest.fixture(scope="session")
def check_accessibility():
    """Fails on a serious finding by axe, light or dark, and if a phone would scroll sideways."""
    axe = Axe()

    def check(page):
        size = page.viewport_size
        for scheme, viewport in (("dark", {"width": 375, "height": 740}), ("light", size)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(viewport)
            findings = [
                (scheme, found["id"], [node["html"] for node in found["nodes"][:3]])
                for found in axe.run(page).response["violations"]
                if found["impact"] in ("serious", "critical")
            ]
            assert findings == [], page.url
            assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]

    return check
