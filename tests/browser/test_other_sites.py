"""The page recipes of docs/integrations.md, in Chromium, on a site with another origin."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from likelier.access.keys import create_key
from tests.support.api import conversion, rates
from tests.support.clients import FIREFOX, logged, npm_install, recipe
from tests.support.processes import wait_for

pytestmark = pytest.mark.only("sqlite")
SEGMENT = "@segment/analytics-next"


@pytest.fixture
def shop(tmp_path):
    """The origin of a site that serves the test's folder."""
    (tmp_path / "index.html").write_text('<!doctype html><link rel="icon" href="data:,">Shop')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://localhost:{site.server_port}"
        site.shutdown()


@pytest.fixture
def key(database, shop, server_api):
    server_api.create(metrics=[{"key": "purchase"}])
    return create_key(database, "public", origins=[shop])


def test_a_page_assigns_and_reports_with_fetch_and_beacons(
    server, server_api, database, open_page, shop, key
):
    page = open_page(shop, user_agent=FIREFOX)
    page.goto("/")
    page.add_script_tag(content=recipe("From a page", server.url, public_key=key))
    variant = page.evaluate("variant()")
    page.evaluate("purchased(7, 19.5); purchased(7, 19.5); signedIn('u42')")
    # A beacon of JSON is sent with a preflight, and with cookies.
    beacon = """(event) => navigator.sendBeacon(`${LIKELIER}/events?key=${KEY}`,
        new Blob([JSON.stringify(event)], { type: "application/json" }))"""
    assert page.evaluate(beacon, conversion("u42", "refund"))
    wait_for(lambda: len(logged(database)) == 4)
    assert rates(server_api.look())[variant] == (1, 1)
    assert logged(database)[0]["user_agent"] == FIREFOX

    flags = """async (url) => {
        const body = JSON.stringify({ context: { targetingKey: unit } });
        const headers = { Authorization: `Bearer ${KEY}`, "Content-Type": "application/json" };
        const first = await fetch(url, { method: "POST", body, headers });
        headers["If-None-Match"] = first.headers.get("ETag");
        const second = await fetch(url, { method: "POST", body, headers });
        return [(await first.json()).flags[0].variant, second.status];
    }"""
    assert page.evaluate(flags, f"{server.url}/ofrep/v1/evaluate/flags") == [variant, 304]


def test_segments_browser_library_talks_only_to_likelier(
    server, server_api, database, open_page, shop, key, tmp_path
):
    npm_install(tmp_path, f"{SEGMENT}@1.84.3")
    page, elsewhere = open_page(shop, user_agent=FIREFOX), []
    page.route(
        lambda url: not url.startswith((shop, server.url)),
        lambda route: (elsewhere.append(route.request.url), route.abort()),
    )
    page.goto("/")
    # In place of a bundler: the library's own bundle, as a module under the library's name.
    page.add_script_tag(url=f"/node_modules/{SEGMENT}/dist/umd/index.js")
    (tmp_path / "library.js").write_text("export const { AnalyticsBrowser } = AnalyticsNext;")
    page.add_script_tag(type="importmap", content=f'{{"imports": {{"{SEGMENT}": "/library.js"}}}}')
    (tmp_path / "recipe.js").write_text(recipe("Segment in a browser", server.url, public_key=key))
    page.evaluate("""async () => {
        const { analytics } = await import("/recipe.js");
        await analytics.page();
        const viewed = { experiment_id: "checkout", variation_id: "B" };
        await analytics.track("Experiment Viewed", viewed);
        await analytics.identify("u42");
    }""")
    wait_for(lambda: len(logged(database)) == 2)
    server_api.send(conversion("u42", "purchase"))
    assert rates(server_api.look()) == {"A": (0, 0), "B": (1, 1)}
    assert elsewhere == []
