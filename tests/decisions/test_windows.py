"""Three of ten convert in each variant: B's after 1 hour, and A's after 30."""

from datetime import UTC, datetime, timedelta

import pytest

from likelier.decisions.looks import look_at_all_due
from tests.support.api import conversion, exposure


def hour(number, **more):
    return datetime(2026, 3, 1, 7, 21, 33, tzinfo=UTC) + timedelta(hours=number, **more)


def states(results):
    return [
        (v["successes"], v["failures"], v["pending"]) for v in results["metrics"][0]["variants"]
    ]


@pytest.fixture
def story(api, travel):
    api.create(metrics=[{"key": "conversion", "window_hours": 48}])

    def live_until(number):
        travel(hour(number))
        for variant, delay in (("A", 30), ("B", 1)):
            units = [f"{variant}{n}" for n in range(10)]
            api.send(*(exposure(unit, variant, time=hour(0).isoformat()) for unit in units))
            if delay < number:
                api.send(*(conversion(unit, time=hour(delay).isoformat()) for unit in units[:3]))

    return live_until


def test_units_are_pending_until_their_window_closes(api, database, story, travel):
    story(12)
    assert states(api.look()) == [(0, 0, 10)] * 2
    story(31)
    travel(hour(48, seconds=-20))
    assert states(api.look()) == [(0, 0, 10)] * 2
    assert look_at_all_due(database) == 0
    travel(hour(48))
    assert look_at_all_due(database) == 1
    assert states(api.results()) == [(3, 7, 0)] * 2


def test_a_window_open_at_the_stop_never_closes(api, database, story, travel):
    story(24)
    api.edit(status="stopped")
    api.look()
    travel(hour(100))
    assert look_at_all_due(database) == 0
    assert states(api.look()) == [(0, 0, 10)] * 2


def test_the_cut_is_exact_to_the_second(api):
    api.create(metrics=[{"key": "conversion", "window_hours": 48}], ends_at=hour(48).isoformat())
    offsets = [0, *(sign * step for sign in (1, -1) for step in (1, 40, 1500, 9000, 70_000))]
    api.send(*(exposure(s, "A", time=hour(0, seconds=s).isoformat()) for s in offsets))
    api.send(conversion(-1, time=hour(48).isoformat()), conversion(0, time=hour(48).isoformat()))
    assert states(api.look())[0] == (1, 5, 5)
