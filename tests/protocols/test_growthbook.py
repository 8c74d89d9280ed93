from datetime import timedelta

import pytest
from growthbook import GrowthBook

from likelier import clock
from tests.support.api import counts

pytestmark = pytest.mark.only("sqlite")


@pytest.fixture
def features(app, http, public_key):
    def fetch(**headers):
        app.extensions["likelier"].log_writer.experiments(
            fresh=True
        )  # spares the test a second's wait
        return http.get(f"/api/features/{public_key}", headers=headers)

    return fetch


def test_a_public_key_is_shown_no_draft_hypothesis_or_result(api, http, public_key, features):
    api.create(name="secret", hypothesis="secret", metrics=[{"key": "secret"}])
    api.send(counts("A", 4242424, 5000000))
    api.look()
    api.create("secret-draft", status="draft")
    listed = features().text
    asked = {"context": {"targetingKey": "u1"}}
    bulk = http.post("/ofrep/v1/evaluate/flags", json=asked, headers={"X-API-Key": public_key})
    for text in (listed, bulk.text):
        assert "checkout" in text
        assert "secret" not in text
        assert "4242424" not in text


@pytest.mark.parametrize(
    ("created", "edit", "value"),
    [
        ({"status": "draft"}, {}, "A"),
        ({"traffic": 0}, {}, "A"),
        ({"starts_at": "2999-01-01T00:00:00Z"}, {}, "A"),
        ({"ends_at": "2001-01-01T00:00:00Z"}, {}, "A"),
        ({}, {"status": "stopped"}, "A"),
        ({}, {"status": "stopped", "decision": {"variant": "B"}, "archived": True}, "B"),
    ],
)
def test_every_route_gives_the_same_where_nobody_is_enrolled(api, features, created, edit, value):
    api.create(variants="ABC", seed="s1", **created)
    api.edit(**edit)
    client = GrowthBook(features=features().json()["features"], attributes={"id": "user-1"})
    assert client.get_feature_value("checkout", "A") == value
    assert client.eval_feature("checkout").experimentResult is None
    assigned = api.http.post("/api/v1/assign", json={"experiment": "checkout", "unit": "user-1"})
    assert assigned.json() == {"variant": value, "value": value, "enrolled": False}
    asked = {"context": {"targetingKey": "user-1"}}
    single = api.http.post("/ofrep/v1/evaluate/flags/checkout", json=asked).json()
    assert (single["value"], single["metadata"]) == (value, {"enrolled": False})
    assert api.http.post("/ofrep/v1/evaluate/flags", json=asked).json() == {"flags": [single]}


def test_the_etag_changes_when_the_clock_alone_starts_an_experiment(api, features, travel):
    start = clock.now() + timedelta(days=1)
    api.create(starts_at=start.isoformat())
    held = {"If-None-Match": features().headers["ETag"]}
    assert features(**held).status_code == 304
    travel(start)
    assert features(**held).json()["features"]["checkout"]["rules"]


def test_only_a_public_key_opens_it(http, admin_key):
    for key in (admin_key, "wrong"):
        response = http.get(f"/api/features/{key}")
        assert (response.status_code, response.json()["status"]) == (401, 401)
