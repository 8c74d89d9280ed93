from datetime import timedelta

from prometheus_client.parser import text_string_to_metric_families

from likelier import clock
from likelier.store import leases
from tests.support.api import counts


def test_readiness_needs_a_scheduler_that_is_on_time(api, database, travel):
    assert api.http.get("/healthz").status_code == 503
    with leases.claim(database, "looks", every=10):
        pass
    assert api.http.get("/healthz").json() == {"status": "ok", "database": True, "scheduler": True}
    travel(clock.now() + timedelta(seconds=45))
    assert api.http.get("/healthz").status_code == 503
    assert api.http.get("/healthz?live").status_code == 200


def test_prometheus_can_read_the_metrics(api, database):
    api.create()
    api.create("later", status="draft")
    api.send(counts("A", 500, 10_000), counts("B", 700, 10_000))
    api.look()
    api.send(counts("A", 0, 1))
    with leases.claim(database, "looks", every=10):
        text = api.http.get("/metrics").text
    samples = {
        (sample.name.removeprefix("likelier_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["batches_total",] == 2
    assert samples["experiment_events",] == 3
    assert samples["experiments", "draft"] == samples["verdicts", "confirmed"] == 1
    assert samples["stale_results",] == 1
    assert 0 <= clock.now().timestamp() - samples["task_started_timestamp_seconds", "looks"] < 60
