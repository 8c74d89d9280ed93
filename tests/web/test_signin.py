import pytest

from likelier.access import people
from likelier.access.links import Purpose
from likelier.access.throttle import PER_VISITOR
from likelier.web.app import create_app
from tests.support.people import PASSWORD, Tab, signed_in

pytestmark = pytest.mark.only("sqlite")

ADMIN = "admin@example.com"


def test_before_set_up_the_sign_in_page_says_where_the_link_is(app, database):
    assert "set-up link" in Tab(app).get("/signin").text
    assert Tab(app).get("/setup/guess").status_code == 404
    link, tab = f"/setup/{people.setup_link_token(database)}", Tab(app)
    assert tab.submit(link, email=ADMIN, password=PASSWORD).headers["Location"] == "/"
    assert tab.get("/people").status_code == 200
    assert Tab(app).get(link).status_code == 404
    assert "set-up link" not in Tab(app).get("/signin").text


@pytest.mark.only("sqlite", "postgresql")
def test_a_wrong_password_and_an_unknown_address_get_the_same_answer(app, database):
    people.create_person(database, ADMIN, PASSWORD)
    tab = Tab(app)
    for email, password in ((ADMIN, "wrong\0"), ("nobody@example.com", PASSWORD)):
        answer = tab.sign_in(email, password)
        assert answer.status_code == 422
        assert "does not match that email address" in answer.text
        assert f'value="{email}"' in answer.text
        assert password not in answer.text
    assert tab.sign_in("a\0@example.com").status_code == 422
    assert not tab.is_signed_in()


def test_signing_in_returns_to_the_page_asked_for(app, database):
    people.create_person(database, ADMIN, PASSWORD)
    tab = Tab(app)
    form = tab.get("/tracking?imports=true&page=2").headers["Location"]
    answer = tab.submit(form, email=ADMIN.upper(), password=PASSWORD)
    assert answer.headers["Location"] == "/tracking?imports=true&page=2"


def test_signing_in_never_leads_to_another_site(app, database):
    tab = signed_in(app, database)
    for away in ("https://example.org", "//example.org", "/\\example.org", "/\t/example.org", "x"):
        assert tab.get("/signin", params={"next": away}).headers["Location"] == "/"


def test_a_stranger_is_throttled_and_the_owner_is_not(app, database):
    owner, stranger = signed_in(app, database), Tab(app)  # at the same address
    owner.submit("/signout")
    for _ in range(PER_VISITOR):
        assert stranger.sign_in(ADMIN, "a wrong guess").status_code == 422
    refused = stranger.sign_in(ADMIN)
    assert refused.status_code == 429
    assert "Try again in 15 minutes" in refused.text
    assert owner.sign_in(ADMIN).status_code == 303


def test_a_copy_of_the_cookie_is_useless_after_signing_out(app, database):
    tab, copy = signed_in(app, database), Tab(app)
    copy.cookies = tab.cookies
    assert copy.is_signed_in()
    tab.submit("/signout")
    assert not copy.is_signed_in()


@pytest.mark.only("sqlite", "postgresql")
def test_a_session_and_its_forms_work_on_another_host(app, database, settings):
    here, other_app = signed_in(app, database), create_app(database, settings)
    form = {"csrf_token": here.csrf_token(), "role": "read"}
    there = Tab(other_app)
    there.cookies = here.cookies
    assert there.post("/keys", data=form).status_code == 200
    other_app.extensions["likelier"].log_writer.close()


def test_an_entry_link_works_once(app, database):
    people.create_person(database, ADMIN, PASSWORD)
    link = f"/enter/{people.link_token(database, Purpose.ENTER, ADMIN)}"
    assert [Tab(app).get(link).status_code for _ in range(2)] == [303, 404]


def test_changing_the_password_needs_the_old_one_and_signs_out_other_browsers(app, database):
    tab, other = signed_in(app, database), Tab(app)
    other.sign_in(ADMIN)
    assert tab.submit("/account", current="wrong", password="a new password").status_code == 422
    assert other.is_signed_in()
    assert tab.submit("/account", current=PASSWORD, password="a new password").status_code == 303
    assert (tab.is_signed_in(), other.is_signed_in()) == (True, False)
    assert other.sign_in(ADMIN, "a new password").status_code == 303
