import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import update

from likelier import clock
from likelier.decisions import history
from likelier.decisions.looks import look_at_all_due
from likelier.store.tables.experiments import experiments
from tests.support.api import conversion, counts, exposure, rates


def past(api, key="checkout"):
    return api.get(f"experiments/{key}/looks")["looks"]


def status(results, key):
    return next(check["status"] for check in results["checks"] if check["key"] == key)


def test_results_are_the_stored_look_and_say_when_they_are_stale(api):
    api.create()
    assert (api.results()["verdict"], api.results()["stale"]) == ("collecting", False)
    api.send(counts("A", 50, 1000), counts("B", 65, 1000))
    assert api.results()["stale"]
    look = api.look()
    assert look["metrics"][0]["variants"][1]["p_beats_control"] == pytest.approx(0.92448, abs=1e-5)
    assert (look["verdict"], look["stale"]) == ("collecting", False)
    api.send(counts("B", 1, 1))
    assert api.results() == look | {"stale": True}


def test_the_schedule_looks_only_where_something_changed(api, database):
    for key in ("one", "two"):
        api.create(key)
    assert [look_at_all_due(database) for _ in range(2)] == [2, 0]
    api.send(exposure("u", "A", "two"))
    assert look_at_all_due(database) == 1
    api.send(exposure("u", "A", "two"), conversion("stranger"))
    assert look_at_all_due(database) == 0


def test_one_failing_experiment_stops_no_other(api, database, caplog):
    keys = [api.create(f"e{n}")["key"] for n in range(5)]
    api.send(*(counts("A", 1, 2, key) for key in keys))
    with database.write() as connection:
        connection.execute(
            update(experiments).where(experiments.c.key == "e2").values(document="{")
        )
    look_at_all_due(database)
    assert [rates(api.results(key))["A"] for key in keys if key != "e2"] == [(1, 2)] * 4
    assert len(caplog.records) == 1


def test_looks_at_the_same_counts_are_one_look(api):
    api.create()
    api.send(counts("A", 100, 1000), counts("B", 123, 1000))
    with ThreadPoolExecutor(4) as pool:
        looks = list(pool.map(lambda _: api.look(), range(20)))
    assert len({json.dumps(look["metrics"]) for look in looks}) == 1
    assert {(look["verdict"], look["peeking"]["looks"]) for look in looks} == {("collecting", 1)}
    assert len(past(api)) == 1


def test_the_history_is_bounded_and_keeps_every_change_of_verdict(api, monkeypatch):
    monkeypatch.setattr(history, "MOST_KEPT", 8)
    api.create()
    steps = [(0, 0, 1)] * 12 + [(10, 20, 188), (90, 80, 800)] + [(0, 0, 1)] * 31
    for a, b, trials in steps:
        api.send(counts("A", a, trials), counts("B", b, trials))
        latest = api.look()
    points = past(api)
    verdicts = [point["verdict"] for point in points]
    assert len(points) <= 8 + 3
    assert verdicts.count("flagged") == 1
    assert points[verdicts.index("flagged") + 1]["variants"][0]["successes"] == 100
    assert points[-1]["computed_at"] == latest["computed_at"]
    assert latest["peeking"]["false_flag_chance"] > 0.15


def test_a_goal_to_decrease_turns_the_probability_round(api):
    api.create(metrics=[{"key": "churn", "goal": "decrease"}])
    api.send(counts("A", 50, 1000), counts("B", 70, 1000))
    assert round(api.look()["metrics"][0]["variants"][1]["p_beats_control"], 3) == 0.030


def test_a_backfill_ends_at_the_result_of_the_full_data(api):
    api.create()
    api.send(counts("B", 500, 10_000))
    assert api.look()["verdict"] == "blocked"
    api.send(counts("A", 500, 10_000))
    assert api.look()["verdict"] == "collecting"


def test_live_units_are_confirmed_only_after_min_days(api):
    api.create()
    start = clock.now() - timedelta(days=8)

    def visit(day):
        time = (start + timedelta(days=day)).isoformat()
        units = [(f"{day}-{n}", "AB"[n % 2], n % 10 == 1 or n % 50 == 0) for n in range(1000)]
        api.send(*(exposure(unit, variant, time=time) for unit, variant, _ in units))
        api.send(*(conversion(unit, time=time) for unit, _, converts in units if converts))
        results = api.look()
        return results["verdict"], results["leader"], status(results, "week")

    api.send(exposure("tester", "A", time=(start - timedelta(days=30)).isoformat()))  # no launch
    assert visit(0) == visit(6.9) == ("flagged", "B", "warning")
    assert visit(7) == ("confirmed", "B", "ok")


def test_bare_counts_are_confirmed_at_once(api):
    api.create()
    api.send(counts("A", 500, 10_000), counts("B", 700, 10_000))
    results = api.look()
    assert (results["verdict"], status(results, "units")) == ("confirmed", "unknown")


def test_the_clock_alone_notices_that_events_stopped(api, database, travel):
    api.create()
    api.send(exposure("u", "A"))
    assert status(api.look(), "arrival") == "ok"
    travel(clock.now() + timedelta(hours=26))
    assert api.results()["stale"]
    assert [look_at_all_due(database) for _ in range(2)] == [1, 0]
    assert status(api.results(), "arrival") == "warning"


def test_a_running_experiment_says_how_long_is_left(api):
    api.create(min_lift=0.2)
    for days_ago in range(4):
        time = (clock.now() - timedelta(days=days_ago + 1)).isoformat()
        api.send(counts("A", 25, 500, time=time), counts("B", 28, 500, time=time))
    results = api.look()
    assert results["days_left"] == pytest.approx(results["units_left"] / 1000, rel=0.02)


def test_the_command_takes_a_look(api, cli):
    api.create()
    api.send(counts("A", 50, 1000), counts("B", 65, 1000))
    assert "0.9245" in cli("results", "checkout").stdout
    assert json.loads(cli("results", "checkout", "--json").stdout) == api.results()
    unknown = cli("results", "nope")
    assert (unknown.exit_code, unknown.stderr) == (1, "Error: There is no experiment 'nope'\n")


def test_a_stopped_experiment_is_not_told_to_keep_collecting(api):
    api.create()
    api.send(counts("A", 100, 1000), counts("B", 124, 1000))
    assert api.look()["next_step"].startswith("Keep collecting")
    api.edit(status="stopped")
    assert "nothing confirmed" in api.results()["next_step"]
