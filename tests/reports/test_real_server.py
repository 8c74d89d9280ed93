"""Real workers, really killed, with a real mail server and a real receiver."""

import time

import pytest
from sqlalchemy import update

from likelier.store.tables.leases import leases
from tests.support.api import Api
from tests.support.processes import Server, wait_for
from tests.support.receivers import Receiver
from tests.support.reporting import add_destination, make, make_due


def statuses(api):
    return [delivery["status"] for delivery in api.get("deliveries")["deliveries"]]


@pytest.mark.only("sqlite")
def test_four_workers_and_a_restart_give_one_report_and_one_delivery(
    api, database, database_url, mail, receiver
):
    make(api, "collecting")
    secret = add_destination(api, receiver.url)["secret"]
    add_destination(api, mail.url)
    with Server(database_url, workers=4) as server:
        make_due(database)
        wait_for(lambda: statuses(api) == ["sent", "sent"], 90)
        server.stop()
        server.command[-1] = "1"
        server.start()
        time.sleep(2.5)  # for ticks that must do nothing
    (report,) = api.get("reports")["reports"]
    (request,) = receiver.requests
    assert request.verified(secret)["data"] == api.get(f"reports/{report['id']}")
    assert request.json["data"]["url"] == f"{server.url}/reports/{report['id']}"
    assert [each["subject"] for each in mail.mails] == ["Daily report: 1 to wait for"]


@pytest.mark.only("postgresql")
def test_a_hung_receiver_delays_nothing_and_a_kill_before_it_answers_loses_nothing(
    api, admin_key, database, database_url, receiver
):
    receiver.awake.clear()
    secret = add_destination(api, receiver.url, kind="webhook", alerts=False)["secret"]
    server = Server(database_url, look_every=0.2, alert_after=0.5)
    with Receiver() as healthy, server, server.client(admin_key) as http:
        add_destination(api, healthy.url, kind="webhook", reports=False)
        make_due(database)
        wait_for(lambda: receiver.requests)
        make(Api(http), "confirmed")
        wait_for(lambda: statuses(api) == ["sent", "pending"])
        server.kill()
        receiver.awake.set()
        with database.write() as connection:  # spares the wait for the dead worker's lease
            connection.execute(update(leases).values(held_until=0))
        server.start()
        wait_for(lambda: statuses(api) == ["sent", "sent"])
    assert healthy.types == ["alert.confirmed"]
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 1
    assert receiver.requests[-1].verified(secret)["type"] == "report.created"
    assert len(api.get("reports")["reports"]) == 1
