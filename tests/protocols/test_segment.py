import gzip
import json
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.api import rates
from tests.support.clients import FIREFOX, GOOGLEBOT, logged, refused
from tests.support.segment import deliver, track, viewed

sqlite_only = pytest.mark.only("sqlite")


@pytest.fixture(autouse=True)
def checkout(api):
    api.create(metrics=[{"key": "purchase"}])


def test_tracks_are_exposures_and_conversions_that_keep_their_properties(api, database):
    properties = {"revenue": 19.5, "cart": {"items": 2}}
    deliver(api, viewed("u1", "B"), viewed(7, "A"), track("u1", properties=properties))
    assert rates(api.look()) == {"A": (0, 1), "B": (1, 1)}
    purchase = logged(database)[-1]
    assert (purchase["value"], purchase["attributes"]) == (19.5, properties)


@sqlite_only
def test_a_user_id_that_stands_for_none_leaves_the_anonymous_one(api):
    stand_ins = ["0", 0, "anonymous", "guest", "None", "false", "undefined", str(UUID(int=0))]
    users = [stand_ins[n % 8] if n < 600 else f"u{n}" for n in range(1000)]
    deliver(api, *(viewed(user, "AB"[n % 2], anonymousId=f"a{n}") for n, user in enumerate(users)))
    assert rates(api.look()) == {"A": (0, 500), "B": (0, 500)}


@sqlite_only
def test_a_check_names_a_stand_in_that_nobody_foresaw(api):
    users = ["signed-out" if n < 600 else f"u{n}" for n in range(1000)]
    deliver(api, *(viewed(user, "AB"[n % 2], anonymousId=f"a{n}") for n, user in enumerate(users)))
    [check] = [check for check in api.look()["checks"] if check["key"] == "units"]
    assert "600 visitors are linked to the id 'signed-out'" in check["message"]


def test_a_bad_message_costs_only_itself_and_shows_with_its_reason(api, database):
    bad = {
        "experiment": viewed("u2", "B", properties={"experiment_id": "typo", "variation_id": "B"}),
        "variant": viewed("u2", "C"),
        "properties.experiment_id": viewed("u2", "B", properties=None),
        "userId": track(None),
        "anonymousId": track(None, anonymousId="a\0"),
        "messageId": track("u2", messageId="x" * 300),
        "event": track("u2", event=""),
        "previousId": {"type": "alias", "userId": "u2"},
        "type": {"type": "delete", "userId": "u2"},
        "timestamp": track("u2", timestamp="yesterday"),
        "time": track("u2", timestamp="9999-01-01T00:00:00Z"),
        "attributes": track("u2", properties={"note": "a\0"}),
        "": track("u\ud83d"),
    }
    unsure = track("u1", properties={"revenue": float("nan")})
    deliver(api, *bad.values(), viewed("u1", "B"), unsure)
    assert rates(api.look()) == {"A": (0, 0), "B": (1, 1)}
    assert [(row.position, row.field) for row in refused(database)] == list(enumerate(bad))


@sqlite_only
def test_a_retry_counts_once_though_its_time_differs(api, database):
    message = viewed("u1", "B", messageId="m1", timestamp="2020-01-01T00:00:00Z")
    for second in (1, 9):
        deliver(api, message, message, sentAt=f"2020-01-01T00:00:0{second}Z")
    assert len(logged(database)) == 1
    assert not refused(database)


@sqlite_only
@pytest.mark.parametrize(
    "link",
    [
        {"type": "identify", "anonymousId": "anon", "userId": "u1"},
        {"type": "page", "anonymousId": "anon", "userId": "u1"},
        {"type": "track", "anonymousId": "anon", "userId": "u1", "event": "Signed In"},
        {"type": "alias", "previousId": "anon", "userId": "u1"},
    ],
)
def test_a_message_with_two_ids_links_them(api, link):
    deliver(api, viewed(None, "B", anonymousId="anon"))
    deliver(api, track("u1"))
    assert rates(api.look())["B"] == (0, 1)
    deliver(api, link)
    assert rates(api.look())["B"] == (1, 1)


@sqlite_only
def test_a_link_is_stored_once_for_a_batch_and_its_retries(api, database):
    for _ in range(2):
        deliver(api, *(track("u1", anonymousId="anon", messageId=each) for each in "ab"))
    assert [event["type"] for event in logged(database)].count("alias") == 1


@pytest.mark.parametrize("with_ids", [True, False])
def test_a_link_that_another_batch_also_made_outlasts_a_void(api, with_ids):
    def both_ids(event):
        return track("u1", event, anonymousId="anon", messageId=event if with_ids else None)

    deliver(api, viewed(None, "B", anonymousId="anon"))
    second = deliver(api, both_ids("searched"))
    deliver(api, both_ids("purchase"))
    api.look()
    api.void(second)
    assert rates(api.look())["B"] == (1, 1)


@sqlite_only
def test_someone_shown_another_variant_on_signing_in_counts_in_the_first(api):
    deliver(api, viewed(None, "B", anonymousId="anon"))
    deliver(api, viewed("u1", "A", anonymousId="anon"), track("u1"))
    assert rates(api.look()) == {"A": (0, 0), "B": (1, 1)}


@sqlite_only
def test_someone_assigned_on_each_device_counts_in_the_first(api):
    for device, variant in (("phone", "B"), ("laptop", "A")):
        message = viewed("u1", variant, anonymousId=device)
        message["properties"]["unit"] = device
        deliver(api, message)
    deliver(api, track("u1"))
    assert rates(api.look()) == {"A": (0, 0), "B": (1, 1)}


@sqlite_only
def test_the_user_agent_is_the_messages_or_else_the_batchs(api, database):
    own = viewed("u1", "B", context={"userAgent": FIREFOX})
    deliver(api, own, viewed("u2", "B", context=[]), context={"userAgent": GOOGLEBOT})
    assert [event["user_agent"] for event in logged(database)] == [FIREFOX, GOOGLEBOT]


@sqlite_only
def test_each_call_has_a_path_and_the_key_may_be_in_the_body(api, http, public_key, database):
    for path in ("page", "screen", "group", "identify", "p", "s", "g", "i"):
        assert http.post(f"/v1/{path}", json={"userId": "u1", "writeKey": public_key}).is_success
    assert not logged(database)
    http.post("/v1/t", content=json.dumps(viewed("u1", "B", writeKey=public_key)))
    zipped = gzip.compress(b'{"userId": "u1", "event": "purchase"}')
    headers = {"Content-Encoding": "gzip"}
    http.post("/v1/track", content=zipped, headers=headers, auth=(public_key, ""))
    assert rates(api.look())["B"] == (1, 1)


@sqlite_only
def test_a_refusal_has_a_code_and_a_message(http, public_key, database):
    for key, body, status, code in (
        (None, '{"batch": []}', 401, "unauthorized"),
        (None, '{"batch": [], "writeKey": "\\ud83d"}', 401, "unauthorized"),
        ("wrong", '{"batch": []}', 401, "unauthorized"),
        (public_key, '{"batch": [', 400, "bad_request"),
        (public_key, '{"batch": 3}', 400, "bad_request"),
        (public_key, '{"batch": ' + "[" * 100_000, 400, "bad_request"),
    ):
        response = http.post("/v1/batch", content=body, auth=key and (key, ""))
        assert (response.status_code, response.json()["code"]) == (status, code)
        assert response.json()["message"]
    assert len(refused(database)) == 3


_ODD = [None, "", 0, True, [], {}, [1], 10**400, 1e308, float("inf"), "\0", "\ud83d", {"\ud83d": 1}]
_TIMES = ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", "2020-01-01T00:00:00"]
_FIELDS = "type userId anonymousId previousId messageId event properties context timestamp sentAt"
_values = st.sampled_from([*_ODD, *_TIMES, "u1", "alias", "identify"])
_changes = st.dictionaries(
    st.sampled_from([*_FIELDS.split(), "\ud83d"]),
    _values | st.dictionaries(st.sampled_from(["revenue", "userAgent", "experiment_id"]), _values),
    max_size=3,
)


@settings(max_examples=120)
@given(changes=st.lists(_changes, min_size=2, max_size=2), envelope=_changes)
def test_no_odd_message_makes_a_request_fail(api, changes, envelope):
    messages = [viewed("u1", "B") | changes[0], track("u1") | changes[1]]
    deliver(api, *messages, **envelope)
    assert api.http.post("/v1/track", content=json.dumps(messages[1])).status_code == 200


@sqlite_only
def test_a_number_of_thousands_of_digits_does_not_cost_the_batch(api):
    body = json.dumps({"batch": [viewed("u1", "B"), track("u1", properties={"n": 7})]})
    assert api.http.post("/v1/batch", content=body.replace(": 7}", f": {'7' * 5000}}}")).is_success
    assert rates(api.look())["B"] == (1, 1)
