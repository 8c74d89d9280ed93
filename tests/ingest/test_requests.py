import gzip
import json
from contextlib import closing

import pytest
from sqlalchemy import func, select

from likelier.experiments import lifecycle
from likelier.ingest.group_commit import LogWriter
from likelier.ingest.wire import Counts, Submission
from likelier.store.tables.log import batches, events, refusals
from tests.support.api import conversion, counts, definition, exposure, rates, totals

TWO = [exposure("u", "A"), exposure("v", "B")]


def post(api, body, **headers):
    content = body if isinstance(body, bytes | str) else json.dumps(body)
    return api.http.post("/api/v1/events", content=content, headers=headers)


def nested(depth):
    return '{"type":"conversion","metric":"m","unit":"u","attributes":{"a":%s}}' % (
        "[" * depth + "]" * depth
    )


def test_every_form_of_body_is_read(api):
    api.create()
    lines = "\r\n".join(map(json.dumps, TWO)) + "\n\n"
    forms = [
        post(api, json.dumps(TWO[0], indent=2)),
        post(api, TWO),
        post(api, lines),
        post(api, "\ufeff" + lines),
        post(api, gzip.compress(lines.encode()), **{"Content-Encoding": "gzip"}),
        post(api, []),
    ]
    assert [response.json()["accepted"] for response in forms] == [1, 2, 2, 2, 2, 0]


def test_an_id_counts_once_and_cannot_be_reused(api):
    api.create()
    event = counts("A", 5, 100, id="e1", attributes={"a": 1, "b": 2})
    assert api.send(event, event)["duplicates"] == 1
    assert api.send(event | {"attributes": {"b": 2, "a": 1}})["accepted"] == 0
    refused = post(api, event | {"successes": 6})
    assert refused.status_code == 422
    assert "e1" in refused.json()["errors"][0]["message"]
    assert rates(api.look())["A"] == (5, 100)


@pytest.mark.only("sqlite")
def test_each_wrong_field_is_described_in_plain_words(api):
    wrong = {
        "must be at least 0": counts("A", -1, 0),
        "must be at most 10,000,000,000": counts("A", 10**11, 0),
        "must be a whole number": counts("A", 0.5, 1),
        "must be a whole number or text": exposure(1.5, "A"),
        "must be at most 256 characters": exposure("u" * 257, "A"),
        "must not be empty": exposure("", "A"),
        "must be a whole number, not null": counts("A", 1, 1) | {"failures": None},
        "must be an object": exposure("u", "A", attributes=[1]),
    }
    errors = post(api, list(wrong.values())).json()["errors"]
    assert [error["message"] for error in errors] == list(wrong)
    refused = api.http.post(
        "/api/v1/experiments", json=definition(metrics=[{"key": "m", "goal": "up"}])
    )
    assert refused.json()["detail"] == "metrics[0].goal: must be one of decrease, increase"


def test_a_request_is_stored_whole_or_not_at_all(api):
    api.create()
    refused = post(api, [exposure("u", "A", id="x"), exposure("v", "C"), {"type": "conversion"}])
    assert refused.headers["Content-Type"] == "application/problem+json"
    named = [(error["index"], error["field"]) for error in refused.json()["errors"]]
    assert named == [(1, "variant"), (2, "metric")]
    assert api.send(exposure("u", "B", id="x"))["accepted"] == 1
    assert rates(api.look()) == {"A": (0, 0), "B": (0, 1)}


@pytest.mark.parametrize("first", [counts("A", 1, 2), totals("A", 1, 2), exposure("u", "A")])
def test_kinds_of_data_do_not_mix(api, first):
    api.create()
    others = [e for e in (counts("A", 1, 2), totals("A", 1, 2), exposure("u", "A")) if e != first]
    assert post(api, [first, others[0]]).status_code == 422
    api.send(first)
    for other in others:
        assert "twice" in post(api, other).json()["detail"]


BAD_EVENTS = [
    *((counts("A", 1, 2) | {"failures": n}, "failures") for n in (-2, 1.5, "many", 1e30, True)),
    (counts("A", 10**30, 10**30), "successes"),
    (counts("A", 1, 2, metric="nope"), "metric"),
    (counts("A", 1, 2, sucesses=1), "sucesses"),
    (counts("A", 1, 2) | {"a\0b": 1}, "a\0b"),
    (exposure("u", "A", "nope"), "experiment"),
    (exposure("u", "a"), "variant"),
    *((exposure(unit, "A"), "unit") for unit in ("", "a\0", "a\n", "x" * 257, 10**300, 1.5, None)),
    (exposure("u", "A", user_agent="\0"), "user_agent"),
    (conversion("u", attributes={"a": ["\0"]}), "attributes"),
    (conversion("u", attributes={"a": "x" * 70_000}), "attributes"),
    (json.loads(nested(20)), "attributes"),
    *(
        (conversion("u", time=time), "time")
        for time in ("2999-01-01T00:00:00Z", "0001-01-01T00:00:00Z", "2026-01-01T00:00:00", 5)
    ),
    ({"type": "nope"}, "type"),
    ({"unit": "u"}, "type"),
    (7, ""),
]
BAD_BODIES = [
    ("", {}, 400, "empty"),
    ("{", {}, 400, "not valid JSON"),
    ('{"type":"conversion","metric":"m","unit":"u","value":NaN}', {}, 400, "not valid JSON"),
    ('{"type":"conversion","metric":"m","unit":"u","value":1e999}', {}, 422, "value"),
    ('{"type":"conversion","metric":"m","unit":"\\ud800"}', {}, 400, "not valid JSON"),
    (b'{"type":"conversion","metric":"m","unit":"\xff"}', {}, 400, "not valid JSON"),
    (nested(100_000), {}, 400, "nested"),
    ("[" * 100_000, {}, 400, "nested"),
    (" " * 21 * 2**20, {}, 413, "20 MiB"),
    ("[" + "0," * 100_000 + "0]", {}, 413, "100,000 events"),
    ("[" + "0," * 3_000_000 + "0]", {}, 413, "values"),
    (gzip.compress(b" " * 30 * 2**20, 1), {"Content-Encoding": "gzip"}, 413, "20 MiB"),
    ("{}", {"Content-Encoding": "gzip"}, 400, "gzip"),
    ("{}", {"Content-Encoding": "br"}, 400, "Content-Encoding"),
]


def test_bad_input_names_its_cause_and_changes_nothing(api, database):
    api.create()
    for event, field in BAD_EVENTS:
        response = post(api, [event])
        assert response.status_code == 422, event
        assert [(e["index"], e["field"]) for e in response.json()["errors"]] == [(0, field)]
    for body, headers, status, cause in BAD_BODIES:
        response = post(api, body, **headers)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True), cause
    with database.read() as connection:
        rows = [
            connection.scalar(select(func.count()).select_from(table))
            for table in (events, batches, refusals)
        ]
    assert rows == [0, 0, len(BAD_EVENTS) + len(BAD_BODIES)]


def test_details_are_kept(api, database):
    details = {
        "attributes": {"plan": "pro 😀", "n": [1, 0.1]},
        "value": 19.99,
        "text": 'it\'s\n"x"',
    }
    api.send(conversion('Zoë\'s \\ "id" %s', **details))
    with database.read() as connection:
        row = connection.execute(select(events)).one()
    assert row.unit == 'Zoë\'s \\ "id" %s'
    assert json.loads(row.details) | {"value": row.value} == details


@pytest.mark.parametrize("batch", ["1", "x", "9" * 30, "-1", "²"])
def test_voiding_an_unknown_batch_is_404(api, batch):
    assert api.http.delete(f"/api/v1/batches/{batch}").status_code == 404


@pytest.mark.only("sqlite")
def test_a_wrong_type_or_time_is_told_what_is_right(api):
    times = ("2027-01-01", "2027-01-01T10:00:00", 1798000000)
    events = [{"type": "click"}, *(conversion("u", time=time) for time in times)]
    kind, *others = api.http.post("/api/v1/events", json=events).json()["errors"]
    assert "exposure, conversion" in kind["message"]
    assert ["09:30:00Z" in error["message"] for error in others] == [True] * 3


def test_an_id_that_another_protocol_used_never_swallows_an_event(api):
    api.create()
    api.http.post("/v1/track", json={"userId": "u", "event": "click", "messageId": "mon-B"})
    assert post(api, counts("B", 1, 2, id="mon-B")).json()["errors"][0]["field"] == "id"


def test_an_imported_experiment_takes_no_live_events(api, database):
    lifecycle.create(database, definition(status="stopped"), "test", imported=True)
    assert "import" in post(api, exposure("u", "A")).json()["detail"]


def test_a_refusal_does_not_reveal_a_drafts_variants(api):
    api.create(variants=["A", "secret-price"], status="draft")
    refused = post(api, exposure("u", "B"))
    assert (refused.status_code, "secret" in refused.text) == (422, False)


def test_a_kind_of_data_that_changed_on_another_host_is_noticed(api, database):
    api.create()
    for receipt in [api.send(exposure(unit, "A")) for unit in "uv"]:
        api.void(receipt)
    with closing(LogWriter(database)) as other:
        other.submit(
            Submission([Counts(experiment="checkout", variant="A", failures=1)], "api", "")
        )
    assert "twice" in post(api, exposure("w", "A")).json()["detail"]
