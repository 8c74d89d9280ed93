import re

import pytest

from likelier.access.keys import create_key
from likelier.settings import Settings
from tests.support.api import conversion, definition
from tests.support.people import Tab, secret_on, signed_in

pytestmark = pytest.mark.only("sqlite")

FORWARDED = {
    "X-Forwarded-Proto": "https",
    "X-Forwarded-Host": "tests.example.com",
    "X-Forwarded-Prefix": "/ab",
}


@pytest.fixture
def settings(database_url, request):
    return Settings(database_url=database_url, **getattr(request, "param", {}))


def cookie_flags(answer):
    return set(answer.headers["Set-Cookie"].split("; ")[1:])


def test_pages_allow_no_inline_script_and_are_not_cached(app, api):
    for answer in (Tab(app).get("/signin"), Tab(app).get("/missing"), api.http.get("/keys")):
        policy = answer.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'self';")
        assert "script-src" not in policy
        assert answer.headers["X-Content-Type-Options"] == "nosniff"
        assert answer.headers["Cache-Control"] == "no-store"


def test_without_a_proxy_forwarded_headers_are_ignored(app):
    answer = Tab(app).get("/signin", headers=FORWARDED)
    assert cookie_flags(answer) == {"HttpOnly", "Path=/", "SameSite=Lax"}
    assert "Strict-Transport-Security" not in answer.headers


@pytest.mark.parametrize("settings", [{"proxies": 1}], indirect=True)
def test_behind_a_tls_proxy_cookies_are_secure_and_links_keep_the_prefix(app, database):
    answer = Tab(app).get("/signin", headers=FORWARDED)
    assert {"Secure", "Path=/ab"} <= cookie_flags(answer)
    assert "Strict-Transport-Security" in answer.headers
    assert Tab(app).get("/keys", headers=FORWARDED).headers["Location"] == "/ab/signin?next=/keys"
    tab = signed_in(app, database)
    form = {"csrf_token": tab.csrf_token(), "email": "new@example.com", "role": "viewer"}
    tab.headers.update(FORWARDED)
    for path in ("/", "/people", "/keys", "/tracking", "/api/docs"):
        targets = re.findall(r'(?:href|src|action)="(/[^"]*)"', tab.get(path).text)
        assert {target.split("/")[1] for target in targets} == {"ab"}
    invited = tab.post("/people", data=form)
    assert secret_on(invited).startswith("https://tests.example.com/ab/invite/")


@pytest.mark.parametrize("settings", [{"public_url": "https://example.com"}], indirect=True)
def test_an_https_address_makes_cookies_secure(app):
    assert "Secure" in cookie_flags(Tab(app).get("/signin"))


@pytest.mark.parametrize(
    ("settings", "root"),
    [
        ({"public_url": "http://127.0.0.1:8000"}, "http://office.example"),
        ({"public_url": "http://tests.example/ab/"}, "http://tests.example/ab"),
    ],
    indirect=["settings"],
)
def test_an_invitation_points_to_an_address_that_others_can_reach(api, root):
    form = {"email": "new@example.com", "role": "viewer"}
    page = api.http.post("/people", data=form, headers={"Host": "office.example"})
    assert secret_on(page).startswith(f"{root}/invite/")


def test_a_person_can_call_the_api_and_is_named_in_the_log(app, database, api):
    tab = signed_in(app, database, "editor")
    headers = {"X-CSRF-Token": tab.csrf_token()}
    assert tab.post("/api/v1/experiments", json=definition(), headers=headers).status_code == 201
    changes = tab.get("/api/v1/experiments/checkout/changes")
    assert "editor@example.com" in changes.text
    assert changes.headers["Cache-Control"] == "no-store"


def test_a_key_sets_the_cookie_aside_and_a_proxys_basic_auth_does_not(app, database):
    tab = signed_in(app, database)
    key = create_key(database, "ingest")
    assert tab.get("/keys", headers={"Authorization": f"bearer {key}"}).status_code == 403
    assert tab.get("/keys", auth=("proxy", "password")).status_code == 200


def test_a_public_key_is_refused_from_other_origins(app, database):
    key = create_key(database, "public", origins=["https://shop.example.com"])
    for origin, status in (("https://shop.example.com", 200), ("https://example.org", 403)):
        headers = {"Authorization": f"Bearer {key}", "Origin": origin}
        answer = Tab(app).post("/api/v1/events", json=conversion("u1"), headers=headers)
        assert answer.status_code == status
