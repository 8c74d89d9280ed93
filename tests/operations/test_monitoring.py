from datetime import timedelta

from prometheus_client.parser import text_string_to_metric_families

from likelier import clock
from likelier.counting import counter
from likelier.decisions.looks import look_at_all_due
from likelier.store import leases
from tests.support.api import counts


def test_readiness_needs_a_scheduler_that_is_on_time(api, database, travel):
    assert api.http.get("/healthz").status_code == 503
    with leases.claim(database, "looks", every=10):
        pass
    parts = {"database": True, "scheduler": True, "counter": True}
    assert api.http.get("/healthz").json() == {"status": "ok", **parts}
    travel(clock.now() + timedelta(seconds=45))
    assert api.http.get("/healthz").status_code == 503
    assert api.http.get("/healthz?live").status_code == 200


def scrape(api):
    return {
        (sample.name.removeprefix("likelier_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(api.http.get("/metrics").text)
        for sample in family.samples
    }


def test_a_counter_that_is_behind_shows_and_one_that_is_stuck_fails(api, database, travel):
    def counter_is_well():
        with leases.claim(database, "looks", every=0):
            health = api.http.get("/healthz")
        assert health.is_success == health.json()["counter"]
        return health.is_success

    api.create()
    api.create("ended", ends_at="2026-01-01T00:00:00Z")
    look_at_all_due(database)
    api.send(*[counts("A", 1, 2)] * 3)
    assert [api.results(key)["stale"] for key in ("checkout", "ended")] == [True, False]
    travel(clock.now() + timedelta(seconds=30))
    assert scrape(api)["uncounted_events",] == 3
    assert 30 <= scrape(api)["counter_lag_seconds",] < 60
    assert api.results("ended")["stale"]
    assert counter_is_well()
    travel(clock.now() + timedelta(minutes=2))
    assert not counter_is_well()
    counter.keep_up(database)
    assert counter_is_well()
    assert scrape(api)["uncounted_events",] == scrape(api)["counter_lag_seconds",] == 0


def test_prometheus_can_read_the_metrics(api, database):
    api.create()
    api.create("later", status="draft")
    api.send(counts("A", 500, 10_000), counts("B", 700, 10_000))
    api.look()
    api.send(counts("A", 0, 1))
    counter.catch_up(database)
    with leases.claim(database, "looks", every=10):
        samples = scrape(api)
    assert samples["batches_total",] == 2
    assert samples["experiment_events",] == 3
    assert samples["experiments", "draft"] == samples["verdicts", "confirmed"] == 1
    assert samples["stale_results",] == 1
    assert 0 <= clock.now().timestamp() - samples["task_started_timestamp_seconds", "looks"] < 60
