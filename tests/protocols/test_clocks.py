"""A client whose clock is wrong, and whose requests take their time to arrive."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from likelier import clock
from tests.support.api import conversion, rates
from tests.support.clients import logged
from tests.support.segment import deliver, track, viewed

sqlite_only = pytest.mark.only("sqlite")
BEHIND = timedelta(hours=1)


@pytest.fixture
def send(api):
    """Sends a message that was stamped `at` seconds into the test, and spent `transit` en route."""
    api.create(metrics=[{"key": "purchase"}], seed="s1")
    start = clock.now() - timedelta(minutes=10)

    def send(message, at, transit=0, behind=BEHIND):
        stamped = start + timedelta(seconds=at) - behind
        sent = clock.now() - timedelta(seconds=transit) - behind
        return deliver(api, message | {"timestamp": stamped.isoformat()}, sentAt=sent.isoformat())

    return send


@sqlite_only
def test_times_are_moved_to_the_servers_clock(send, database):
    send(viewed("u1", "B"), at=0)
    age = clock.now() - clock.from_micros(logged(database)[0]["time"])
    assert age.total_seconds() == pytest.approx(600, abs=30)


@pytest.mark.parametrize("order", [1, -1])
def test_a_slow_exposure_stays_before_its_conversion(api, cli, send, order):
    for message, at, transit in [(viewed("u1", "B"), 0, 60), (track("u1"), 0.001, 0)][::order]:
        send(message, at, transit)
    assert rates(api.look())["B"] == (1, 1)
    assert cli("verify").exit_code == 0


@sqlite_only
@pytest.mark.parametrize("order", [1, -1])
def test_it_stays_so_across_a_sign_in(api, send, order):
    exposure, purchase = viewed(None, "B", anonymousId="anon"), track("u1", anonymousId="anon")
    for message, at, transit in [(exposure, 0, 60), (purchase, 1, 0)][::order]:
        send(message, at, transit)
    assert rates(api.look())["B"] == (1, 1)


def test_it_stays_so_when_the_requests_race(api, send):
    calls = []
    for unit in range(30):
        calls += [(viewed(unit, "B"), 0, 60), (track(unit), 1, 0)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda call: send(*call), calls))
    assert rates(api.look())["B"] == (30, 30)


@sqlite_only
@pytest.mark.parametrize("order", [1, -1])
def test_a_conversion_before_both_times_of_the_exposure_does_not_count(api, send, order):
    for message, at, transit in [(track("u1"), 0, 0), (viewed("u1", "B"), 30, 60)][::order]:
        send(message, at, transit, behind=timedelta(0))
    assert rates(api.look())["B"] == (0, 1)


@pytest.mark.parametrize("delay", [timedelta(seconds=30), timedelta(hours=3)])
def test_an_exposure_that_is_retried_with_its_first_time_of_sending_keeps_its_purchase(api, delay):
    api.create(metrics=[{"key": "purchase"}])
    seen = clock.now() - delay
    api.send(conversion("u1", "purchase", time=(seen + timedelta(seconds=5)).isoformat()))
    deliver(api, viewed("u1", "B", timestamp=seen.isoformat()), sentAt=seen.isoformat())
    assert rates(api.look())["B"] == (1, 1)


@sqlite_only
@pytest.mark.parametrize("behind", [3 * BEHIND, -3 * BEHIND])
def test_a_window_goes_by_the_corrected_time(api, send, travel, behind):
    api.edit(metrics=[{"key": "purchase", "window_hours": 1}])
    send(viewed("u1", "B"), at=0, behind=behind)
    send(track("u1"), at=300, behind=behind)
    assert api.look()["metrics"][0]["variants"][1]["pending"] == 1
    travel(clock.now() + timedelta(hours=1))
    assert rates(api.look())["B"] == (1, 1)


@sqlite_only
def test_a_clock_that_is_a_year_slow_does_not_bring_in_old_purchases(api, send):
    api.send(conversion("u1", "purchase", time=(clock.now() - timedelta(days=1)).isoformat()))
    send(viewed("u1", "B"), at=0, behind=timedelta(days=365))
    assert rates(api.look())["B"] == (0, 1)


@sqlite_only
def test_messages_with_their_own_times_of_sending_keep_their_order(api, send):
    first, later = ((clock.now() - BEHIND + timedelta(seconds=n)).isoformat() for n in (0, 2))
    exposure = viewed("u1", "B", originalTimestamp=first, sentAt=first)
    deliver(api, exposure, track("u1", originalTimestamp=first, sentAt=later))
    assert rates(api.look())["B"] == (1, 1)


@sqlite_only
@pytest.mark.parametrize("behind", [BEHIND, -BEHIND, timedelta(seconds=3)])
def test_a_conversion_stays_after_an_assignment_on_the_servers_clock(api, send, behind):
    api.http.post("/api/v1/assign", json={"experiment": "checkout", "unit": "user-1"})
    now = clock.now() - behind
    deliver(api, track("user-1", timestamp=now.isoformat()), sentAt=now.isoformat())
    assert rates(api.look())["B"] == (1, 1)
