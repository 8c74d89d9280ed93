import io
import json
import logging
import socket

import pytest

from likelier.access.keys import create_key
from likelier.delivery import webhook
from tests.support.receivers import deliver
from tests.support.reporting import add_destination, post, run_daily

pytestmark = pytest.mark.only("sqlite")
TOKEN = "s3cr3tt0ken"


@pytest.fixture
def closed():
    """An address of ours at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def logged(caplog):
    """The application's log, at its most talkative. caplog itself hears more than gets there."""
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.WARNING, "mail.log")  # the mail server's own
    handler = logging.StreamHandler(io.StringIO())
    logging.root.addHandler(handler)
    yield handler.stream.getvalue
    logging.root.removeHandler(handler)


def test_failures_show_their_cause_and_secrets_show_nowhere(
    api, cli, database, closed, mail, receiver, logged
):
    receiver.status = 403
    to = "?from=a@example.com&to=b@example.com"
    causes = {
        f"http://user:{TOKEN}@{closed}/{TOKEN}?key={TOKEN}": "Connection refused",
        f"https://{receiver.address}/{TOKEN}": "The TLS handshake failed",
        f"{receiver.url}/{TOKEN}": "The receiver answered 403 Forbidden",
        f"json://{closed}/{TOKEN}": "Connection refused",
        f"json://{receiver.address}/{TOKEN}": "The receiver answered 403 Forbidden",
        f"mailto://a:{TOKEN}@{closed}{to}": "Connection refused",
        f"mailtos://a:{TOKEN}@{mail.address}{to}": "The mail server does not offer STARTTLS",
        f"mailto://a:{TOKEN}@{mail.address}{to}": (
            "The mail server refused the user name or password with code 535"
        ),
    }
    made = [add_destination(api, url) for url in causes]
    run_daily(api)
    deliver(database)
    assert [each["error"] for each in api.get("destinations")["destinations"]] == [*causes.values()]
    paths = ["/api/v1/destinations", "/api/v1/deliveries", "/reports", "/reports/destinations"]
    shown = [api.http.get(path).text for path in (*paths, "/reports/destinations/1")]
    shown += [
        cli("destinations", *words).output for words in (["list"], ["deliveries"], ["test", 4])
    ]
    assert "Connection refused" in logged()
    for text in (*shown, logged()):
        assert TOKEN not in text
        assert made[0]["secret"] not in text


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"url": f"nope://{TOKEN}"}, "url"),
        ({"url": TOKEN}, "url"),
        ({"url": f"http://[{TOKEN}"}, "url"),
        ({"url": f"http://127.0.0.1:{TOKEN}/"}, "url"),
        ({"url": f"http://127.0.0.1/\n{TOKEN}"}, "url"),
        ({"url": f"file:///{TOKEN}", "kind": "webhook"}, "url"),
        ({"url": f"mailto://a:{TOKEN}@127.0.0.1:1?from=a@example.com&to=nobody"}, "url"),
        ({"url": "http://127.0.0.1:1/", "secret": TOKEN}, "secret"),
    ],
)
def test_a_bad_address_is_refused_without_being_quoted(api, fields, field):
    response = api.http.post("/api/v1/destinations", json={"name": "Team", **fields})
    assert (response.status_code, response.json()["errors"][0]["field"]) == (422, field)
    assert TOKEN not in response.text


def test_only_admins_reach_destinations(api, database):
    reader = {"Authorization": f"Bearer {create_key(database, 'read', 'reader')}"}

    def status(method, path):
        return api.http.request(method, f"/api/v1/{path}", headers=reader).status_code

    assert {status("GET", path) for path in ("reports", "alerts", "schedules")} == {200}
    assert {status("GET", path) for path in ("destinations", "deliveries")} == {403}
    changes = ("destinations", "destinations/1/test", "schedules", "schedules/1/run", "reports")
    assert {status("POST", path) for path in changes} == {403}


def test_a_mended_address_gets_what_was_waiting_under_a_new_secret(api, database, closed, receiver):
    add_destination(api, f"http://{closed}/")
    run_daily(api)
    deliver(database)
    secret = webhook.new_secret()
    answer = api.http.patch("/api/v1/destinations/1", json={"url": receiver.url, "secret": secret})
    assert secret not in answer.text
    deliver(database)
    assert post(api, "destinations/1/test")["status"] == "sent"
    types = [request.verified(secret)["type"] for request in receiver.requests]
    assert types == ["report.created", "destination.test"]


def test_destinations_are_managed_on_the_command_line(cli, receiver):
    created = cli("destinations", "create", "--name", "Hook", input=receiver.url).output
    assert receiver.url not in created
    assert cli("destinations", "test", 1).exit_code == 0
    assert receiver.requests[0].verified(created.split()[-1])["type"] == "destination.test"
    receiver.status = 500
    failed = cli("destinations", "test", 1)
    assert (failed.exit_code, "answered 500" in failed.output) == (1, True)
    cli("destinations", "edit", 1, "--flags", "--no-reports")
    (listed,) = json.loads(cli("destinations", "list", "--json").output)
    assert (listed["reports"], listed["alerts"], listed["flags"]) == (False, True, True)
    cli("destinations", "delete", 1)
    assert "Hook" not in cli("destinations", "list").output
