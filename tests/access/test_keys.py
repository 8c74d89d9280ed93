import time
from urllib.parse import quote

import pytest
from sqlalchemy import select

from likelier.access import keys
from likelier.access.keys import KeyCache, create_key, list_keys, number_of, revoke_key
from likelier.errors import InvalidError, NotFoundError
from likelier.store.tables import access
from tests.support.statements import on_statement


def test_a_key_is_url_safe_and_is_not_stored(database):
    secret = create_key(database, "public", "site")
    assert quote(secret, safe="") == secret
    with database.read() as connection:
        assert secret[-30:] not in str(connection.execute(select(access.keys)).all())
    assert secret.startswith(list_keys(database)[0].hint)


def test_a_new_key_works_at_once_and_a_revoked_one_stops_within_two_seconds(database, monkeypatch):
    worker = KeyCache(database)
    assert worker.identify("lk_read_unknown") is None
    secret = create_key(database, "read")
    assert worker.identify(secret).role == "read"
    revoke_key(database, number_of(database, secret))
    later = time.monotonic() + 2
    monkeypatch.setattr(keys.time, "monotonic", lambda: later)
    assert worker.identify(secret) is None


@pytest.mark.only("sqlite")
def test_a_known_key_costs_no_query(database, monkeypatch):
    monkeypatch.setattr(keys, "TRUSTED_FOR", 3600)
    secret, worker, queries = create_key(database, "ingest"), KeyCache(database), []
    worker.identify(secret)
    on_statement(database, lambda *a: queries.append(a))
    assert all(worker.identify(secret) for _ in range(100))
    assert queries == []


def test_revoking_twice_keeps_the_first_time(database):
    number = number_of(database, create_key(database, "read"))
    revoke_key(database, number)
    first = list_keys(database)
    revoke_key(database, number)
    assert first[0].revoked_at
    assert list_keys(database) == first
    with pytest.raises(NotFoundError):
        revoke_key(database, 10**30)


@pytest.mark.only("sqlite")
def test_origins_are_kept_as_a_browser_writes_them(database):
    typed = ["HTTPS://Shop.Example.com:443/", "http://localhost:3000", "http://[::1]:8080"]
    key = KeyCache(database).identify(create_key(database, "public", origins=typed))
    assert key.origins == ("http://[::1]:8080", "http://localhost:3000", "https://shop.example.com")
    assert not key.allows_origin("https://shop.example.com.example.org")


@pytest.mark.only("sqlite")
@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"role": "editor"}, "role"),
        ({"role": "read", "name": "a\0b"}, "name"),
        ({"role": "read", "name": "x" * 300}, "name"),
        ({"role": "ingest", "origins": ["https://example.com"]}, "origins"),
        ({"role": "public", "origins": ["example.com"]}, "origins"),
        ({"role": "public", "origins": ["https://example.com/shop"]}, "origins"),
        ({"role": "public", "origins": ["https://*.example.com"]}, "origins"),
    ],
)
def test_a_bad_key_is_refused_at_its_field(database, given, field):
    with pytest.raises(InvalidError) as refused:
        create_key(database, **given)
    assert refused.value.problems[0].field == field
    assert list_keys(database) == []
