from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from likelier import clock
from likelier.decisions.looks import look_at_all_due
from likelier.event_log import backlog
from likelier.experiments import records
from likelier.reports import alerts
from tests.support.api import counts, totals
from tests.support.receivers import Receiver, deliver
from tests.support.reporting import SITE, add_destination, become, make
from tests.support.statements import on_statement

sqlite = pytest.mark.only("sqlite")


@pytest.fixture
def hook(api, receiver):
    add_destination(api, receiver.url, kind="webhook")
    return receiver


@pytest.fixture
def wait(database, travel):
    """The scheduler's work now, and again so many minutes later."""

    def wait(minutes):
        for step in (0, minutes):
            travel(clock.now() + timedelta(minutes=step))
            look_at_all_due(database)
            alerts.send_all_due(database, SITE, 600)
            deliver(database)

    return wait


def test_verdicts_are_told_once_after_ten_minutes_and_flags_only_on_request(api, hook, wait):
    with Receiver() as eager, Receiver() as deaf:
        add_destination(api, eager.url, kind="webhook", flags=True)
        add_destination(api, deaf.url, kind="webhook", alerts=False)
        for verdict in ("confirmed", "blocked", "futile", "flagged", "collecting"):
            make(api, verdict, verdict)
        wait(9)
        assert hook.types == eager.types == []
        wait(2)
        wait(6000)
    assert hook.types == ["alert.confirmed", "alert.blocked", "alert.futile"]
    assert eager.types == [*hook.types, "alert.flagged"]
    assert deaf.types == []
    flag = eager.requests[-1].json["data"]
    assert flag["title"] == "Flagged, not confirmed: B leads in flagged"
    assert flag["experiment"]["url"] == f"{SITE}/experiments/flagged"
    assert flag["warning"].startswith("Peeking is safe only")
    assert api.get("alerts")["alerts"][0] == flag


def test_a_retraction_goes_to_those_who_were_told(api, hook, wait):
    make(api, "confirmed")
    wait(11)
    with Receiver() as latecomer:
        add_destination(api, latecomer.url, kind="webhook")
        become(api, "collecting")
        wait(2)
        become(api, "confirmed")
        wait(60)
        assert hook.types == ["alert.confirmed"]
        become(api, "collecting")
        wait(11)
    assert hook.types == ["alert.confirmed", "alert.retracted"]
    assert (
        hook.requests[1].json["data"]["title"] == "Retracted: B is no longer confirmed in checkout"
    )
    assert latecomer.types == []


@sqlite
def test_a_passing_flag_sends_nothing(api, hook, wait):
    api.create()
    api.send(totals("A", 10, 200), totals("B", 20, 200))
    wait(60)
    assert api.results()["verdict"] == "flagged"
    api.send(totals("A", 100, 1000), totals("B", 100, 1000))
    wait(60)
    assert hook.types == api.get("alerts")["alerts"] == []


@sqlite
def test_a_backfill_that_brings_one_variant_first_sends_nothing(api, hook, wait):
    api.create()
    api.send(totals("A", 0, 5000), totals("B", 0, 5000))
    api.send(totals("B", 250, 5000))
    wait(2)
    assert api.results()["verdict"] == "confirmed"
    api.send(totals("A", 250, 5000))
    wait(60)
    assert (api.results()["verdict"], hook.types) == ("collecting", [])


@sqlite
def test_a_verdict_that_unseen_events_have_undone_is_not_told(api, database, hook, travel):
    make(api, "confirmed")
    api.look()
    become(api, "collecting")
    travel(clock.now() + timedelta(hours=1))  # the server was down
    alerts.send_all_due(database, SITE, 600)
    assert api.get("alerts")["alerts"] == []


@sqlite
def test_imported_archived_and_knowingly_stopped_experiments_are_silent(
    api, cli, hook, wait, tmp_path
):
    (file := tmp_path / "old.csv").write_text("arm,won,seen\nA,500,10000\nB,700,10000\n")
    columns = "--variant", "arm", "--successes", "won", "--trials", "seen", "--control", "A"
    assert cli("import", file, "--experiment", "imported", *columns).exit_code == 0
    for key in ("stopped", "archived"):
        make(api, "confirmed", key)
        api.look(key)
        api.edit(key, status="stopped", archived=key == "archived")
    wait(60)
    assert (api.results("imported")["verdict"], hook.types) == ("confirmed", [])


@sqlite
@pytest.mark.parametrize("archived", [False, True])
def test_a_shipped_win_is_still_retracted(api, hook, wait, archived):
    api.create()
    api.send(counts("A", 1000, 20_000), counts("B", 1000, 19_700))
    mistake = api.send(counts("B", 300, 300))
    wait(11)
    api.edit(status="stopped", decision={"variant": "B"}, archived=archived)
    api.void(mistake)
    wait(11)
    assert hook.types == ["alert.confirmed", "alert.retracted"]


@sqlite
def test_nothing_is_told_while_an_import_is_under_way(api, database, hook, wait):
    make(api, "confirmed")
    wait(1)
    into = records.get(database, "checkout").id
    with database.write() as connection:
        backlog.add(connection, [backlog.Change(0, 0, 1, backlog.NEW, into)])
    wait(60)
    assert hook.types == []
    api.look()
    wait(0)
    assert hook.types == ["alert.confirmed"]


def test_workers_that_race_tell_it_once(api, database, hook):
    make(api, "confirmed")
    api.look()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: alerts.send_all_due(database, SITE, 0), range(4)))
    deliver(database)
    assert hook.types == ["alert.confirmed"]


@sqlite
def test_with_nothing_new_a_round_is_one_query(api, database, hook, wait):
    make(api, "confirmed")
    wait(11)
    statements = []
    on_statement(database, lambda *a: statements.append(a[2]))
    alerts.send_all_due(database, SITE, 600)
    assert [statement.split()[0] for statement in statements] == ["BEGIN", "SELECT"]
