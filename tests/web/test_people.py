import pytest

from tests.support.people import PASSWORD, Tab, secret_on, signed_in

pytestmark = pytest.mark.only("sqlite")

EDITOR = "editor@example.com"


@pytest.fixture
def admin(app, database):
    return signed_in(app, database)


def test_an_invited_person_gets_the_address_and_role_that_the_admin_chose(app, admin):
    link = secret_on(admin.submit("/people", email="new@example.com", role="viewer"))
    assert "Invited" in admin.get("/people").text
    tab = Tab(app)
    assert tab.get(link).status_code == 200
    tab.submit(link, email="other@example.com", role="admin", password=PASSWORD)
    assert "new@example.com" in tab.get("/account").text
    assert tab.get("/people").status_code == 403
    assert "Invited" not in admin.get("/people").text


def test_a_withdrawn_invitation_is_dead(app, admin):
    link = secret_on(admin.submit("/people", email="new@example.com", role="viewer"))
    admin.submit("/people/withdraw", email="new@example.com")
    assert Tab(app).get(link).status_code == 404


@pytest.mark.only("sqlite", "postgresql")
def test_a_new_role_and_a_removal_hold_from_the_next_request(app, database, admin):
    editor = signed_in(app, database, "editor")
    admin.submit("/people/role", email=EDITOR, role="admin")
    assert editor.get("/people").status_code == 200
    admin.submit("/people/remove", email=EDITOR)
    assert not editor.is_signed_in()


def test_the_only_admin_is_told_why_they_cannot_leave(admin):
    admin.submit("/people/role", email="admin@example.com", role="viewer")
    assert "is the only admin" in admin.get("/people").text


def test_a_reset_link_sets_a_new_password(app, database, admin):
    signed_in(app, database, "editor")
    link = secret_on(admin.submit("/people/reset", email=EDITOR))
    Tab(app).submit(link, password="a new password")
    assert Tab(app).sign_in(EDITOR, "a new password").status_code == 303


def test_an_address_stays_text(admin):
    email = '"><b>x</b>@example.com'
    pages = admin.submit("/people", email=email, role="viewer"), admin.get("/people")
    refused = admin.submit("/people", email=email, role="owner")
    assert refused.status_code == 422
    for page in (*pages, refused):
        assert "&lt;b&gt;x" in page.text
        assert "<b>" not in page.text
