"""The first hour with Likelier, as its admin and a colleague see it."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.api import Api, conversion, exposure
from tests.support.people import PASSWORD
from tests.support.processes import wait_for

pytestmark = pytest.mark.only("sqlite")


def press(page, name):
    page.get_by_role("button", name=name).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def copied(page):
    press(page, "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def test_from_the_printed_link_to_a_colleague_signing_in(server, open_page, check_accessibility):
    admin = open_page(server.url, permissions=["clipboard-read", "clipboard-write"])
    admin.goto(wait_for(lambda: re.search(r"http://\S+/setup/\w+", server.output))[0])
    check_accessibility(admin)
    admin.get_by_label("Email").fill("admin@example.com")
    admin.get_by_label("Password").fill(PASSWORD)
    press(admin, "Create account")

    follow(admin, "People")
    email = admin.get_by_role("textbox", name="Email")
    email.fill("admin@example.com")
    admin.get_by_role("radio", name="Editor").check()
    press(admin, "Create invitation")
    expect(email).to_be_focused()
    expect(email).to_have_accessible_description("already has an account")
    expect(admin.get_by_role("radio", name="Editor")).to_be_checked()
    check_accessibility(admin)
    email.fill("editor@example.com")
    press(admin, "Create invitation")

    phone = open_page(server.url, viewport={"width": 375, "height": 740})
    phone.goto(copied(admin))
    phone.get_by_label("Password").fill(PASSWORD)
    press(phone, "Create account")
    press(phone, "Menu")
    expect(phone.get_by_role("link", name="Tracking", exact=True)).to_be_visible()
    expect(phone.get_by_role("link", name="People", exact=True)).to_have_count(0)
    press(phone, "Sign out")
    expect(phone.get_by_role("status")).to_contain_text("signed out")
    phone.goto("/account")
    check_accessibility(phone)
    expect(phone.get_by_label("Email")).to_be_focused()
    for text, key in (("editor@example.com", "Tab"), (PASSWORD, "Enter")):
        phone.keyboard.insert_text(text)
        phone.keyboard.press(key)
    expect(phone.get_by_role("heading", name="Account")).to_be_visible()
    check_accessibility(phone)
    phone.goto("/people")
    expect(phone.get_by_role("heading", name="Forbidden")).to_be_visible()

    follow(admin, "Done")
    press(admin, "Remove editor@example.com")
    expect(admin.get_by_role("status")).to_contain_text("can no longer sign in")
    phone.goto("/account")
    expect(phone.get_by_role("heading", name="Sign in")).to_be_visible()


def test_from_a_new_key_to_a_voided_batch(server, page_as, check_accessibility):
    page = page_as("admin", timezone_id="Asia/Tokyo")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to content")).to_be_focused()
    follow(page, "Keys")
    page.get_by_label("Name", exact=True).fill("Shop")
    page.get_by_role("radio", name="Admin").check()
    press(page, "Create key")
    key = page.locator("pre").inner_text()
    page.reload()
    expect(page.get_by_role("button", name="Revoke")).to_have_count(1)
    expect(page.locator("time")).to_contain_text("GMT+9")
    check_accessibility(page)

    with server.client(key) as http:
        Api(http).create()
        Api(http).send(exposure("u" * 250, "A"), conversion("u1", "m" * 250))
        http.post("/api/v1/events", json=exposure("u1", "C"))
        follow(page, "Tracking")
        expect(page.locator("#refused")).to_contain_text("variant")
        expect(page.locator("#unmatched")).to_contain_text("No such metric")
        check_accessibility(page)
        follow(page, "1")
        check_accessibility(page)
        press(page, "Void batch 1")
        expect(page.locator("#batches")).to_contain_text("Voided")

        follow(page, "Keys")
        press(page, "Revoke Shop")
        wait_for(lambda: http.get("/api/v1/experiments").status_code == 401)

    follow(page, "API")
    page.get_by_text("/api/v1/events", exact=True).click()
    page.locator("#events").get_by_role("link", name="Exposure").first.click()
    expect(page.locator("#type-Exposure")).to_be_in_viewport()
    check_accessibility(page)
