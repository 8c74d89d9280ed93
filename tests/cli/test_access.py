import pytest

from likelier.access.keys import KeyCache
from likelier.access.people import create_person
from tests.support.people import PASSWORD, Tab

pytestmark = pytest.mark.only("sqlite")


def test_a_key_is_printed_alone_and_revoked_by_itself_or_its_number(cli, database):
    keys = [cli("keys", "create", "--role", "read", "--name", name).stdout for name in "ab"]
    first, second = (key.removesuffix("\n") for key in keys)
    assert KeyCache(database).identify(first).role == "read"
    listed = cli("keys", "list").stdout
    assert listed.count("active") == 2
    assert first not in listed
    for key in (1, second):
        assert cli("keys", "revoke", key).exit_code == 0
    assert cli("keys", "list").stdout.count("revoked") == 2


def test_a_forgotten_password_is_reset_with_a_printed_link(cli, app, database):
    create_person(database, "ada@example.com", PASSWORD)
    link = cli("people", "reset", "ada@example.com").stdout.strip()
    assert link.startswith("http://127.0.0.1:8000/reset/")
    tab = Tab(app)
    tab.submit(link.removeprefix("http://127.0.0.1:8000"), password="a new password")
    assert tab.is_signed_in()


def test_people_are_invited_changed_and_removed(cli, app):
    link = cli("people", "invite", "bob@example.com").stdout.strip()
    Tab(app).submit(link.removeprefix("http://127.0.0.1:8000"), password=PASSWORD)
    cli("people", "role", "bob@example.com", "editor")
    assert "bob@example.com  editor" in cli("people", "list").stdout
    cli("people", "remove", "bob@example.com")
    assert "bob" not in cli("people", "list").stdout


def test_an_invitation_is_listed_and_withdrawn(cli, app):
    link = cli("people", "invite", "typo@example.com", "--role", "admin").stdout.strip()
    assert "typo@example.com  admin  invited" in cli("people", "list").stdout
    assert cli("people", "remove", "Typo@example.com").exit_code == 0
    assert Tab(app).get(link.removeprefix("http://127.0.0.1:8000")).status_code == 404


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("keys", "revoke", 7), "no key number 7"),
        (("keys", "revoke", "lk_read_x"), "no such key"),
        (
            ("keys", "create", "--role", "read", "--origin", "https://a.example"),
            "only for a public",
        ),
        (("people", "reset", "nobody@example.com"), "Nobody signs in as"),
        (("people", "invite", "bob"), "must look like"),
    ],
)
def test_a_failure_is_one_clear_line(cli, arguments, cause):
    result = cli(*arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1
