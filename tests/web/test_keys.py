import pytest

from likelier.access.keys import KeyCache, list_keys
from tests.support.people import secret_on, signed_in

pytestmark = pytest.mark.only("sqlite")


def test_a_key_is_shown_once_and_can_be_revoked(app, database):
    admin = signed_in(app, database)
    origins = "https://a.example.com,\r\nhttps://b.example.com"
    secret = secret_on(admin.submit("/keys", role="public", name="<b>Site", origins=origins))
    key = KeyCache(database).identify(secret)
    assert key.origins == ("https://a.example.com", "https://b.example.com")
    listed = admin.get("/keys").text
    assert secret not in listed
    assert "&lt;b&gt;Site" in listed
    assert "<b>" not in listed
    admin.submit(f"/keys/{key.key_id}/revoke")
    assert KeyCache(database).identify(secret) is None
    assert "Revoked" in admin.get("/keys").text


def test_a_refused_form_keeps_what_was_typed(app, database):
    answer = signed_in(app, database).submit("/keys", role="public", name="Site", origins="a.com")
    assert answer.status_code == 422
    for kept in ('value="Site"', 'value="public" checked', ">a.com</textarea>"):
        assert kept in answer.text
    assert 'id="field-origins-error"' in answer.text
    assert list_keys(database) == []
