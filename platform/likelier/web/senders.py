"""What the routes that take events and give assignments share: they are open to any site's pages.

Anyone can see a public key, so it has a limited rate and a smaller body than a server's key.
"""

from typing import Any

from flask import Blueprint, Response, request
from werkzeug.exceptions import TooManyRequests

from likelier.access.roles import Caller, May
from likelier.web import guard
from likelier.web.bodies import MAX_BODY, MAX_SMALL_BODY
from likelier.web.context import services, settings

MAX_PUBLIC_BODY = MAX_SMALL_BODY
_PREFLIGHT_LASTS = 86_400  # seconds


def open_to_browsers(blueprint: Blueprint) -> Blueprint:
    blueprint.url_value_preprocessor(_take_key_from_query)  # these run before the guard
    blueprint.after_request(_allow_origin)
    return blueprint


def sender() -> Caller:
    """The caller of a view marked `requires(May.SEND)`, within the rate."""
    return _within_rate(guard.caller())


def sender_with(secret: str | None, where: str) -> Caller:
    """The same for a view that checks its own key. `where` says where its protocol puts one."""
    if not secret:
        raise guard.unauthorized(f"Send a key {where}.")
    return _within_rate(guard.admit_key(guard.identify_key(secret), May.SEND, request))


def sender_in_url(secret: str) -> Caller:
    return sender_with(_only_public(secret), "in the URL")


def is_public(who: Caller) -> bool:
    return who.role == "public"


def body_limit(who: Caller) -> int:
    return MAX_PUBLIC_BODY if is_public(who) else MAX_BODY


def visitors_agent(who: Caller) -> str | None:
    """The request's own user agent, only where it comes straight from the visitor's browser."""
    if not is_public(who) or "HTTP_ORIGIN" not in request.environ:
        return None
    # Every browser says Mozilla. A relay that passes on the origin says what library it uses.
    agent: str = request.environ.get("HTTP_USER_AGENT", "")[:1000]
    return agent if agent.startswith("Mozilla/") and agent.isprintable() else None


def _within_rate(who: Caller) -> Caller:
    if is_public(who) and (
        wait := services().public_rate.wait(who.key_id, request.remote_addr or "")
    ):
        message = f"A public key allows each address {settings().public_rate:,} requests a minute."
        raise TooManyRequests(message, retry_after=wait)
    return who


def _take_key_from_query(_endpoint: str | None, _values: dict[str, Any] | None) -> None:
    """A beacon can set no header."""
    environ = request.environ
    wanted = environ.get("QUERY_STRING") and environ["REQUEST_METHOD"] != "OPTIONS"
    if wanted and (secret := request.args.get("key")):
        environ["HTTP_AUTHORIZATION"] = f"Bearer {_only_public(secret)}"


def _only_public(secret: str) -> str:
    if (key := guard.identify_key(secret)) and not is_public(key):
        raise guard.unauthorized("Only a public key may go in a URL, since URLs end up in logs.")
    return secret


def _allow_origin(response: Response) -> Response:
    """Any site may read the answer, a refusal too. The key decides which sites are served."""
    environ = request.environ
    if not (origin := environ.get("HTTP_ORIGIN")):
        return response
    headers = response.headers
    headers["Access-Control-Allow-Origin"] = origin
    headers["Access-Control-Expose-Headers"] = "ETag, Retry-After"
    headers["Vary"] = "Origin"
    if request.args.get("key"):  # a beacon always sends cookies, which a key makes us ignore
        headers["Access-Control-Allow-Credentials"] = "true"
    if environ["REQUEST_METHOD"] == "OPTIONS":
        asked = environ.get("HTTP_ACCESS_CONTROL_REQUEST_HEADERS")
        headers["Access-Control-Allow-Headers"] = asked or "Authorization, Content-Type"
        headers["Access-Control-Allow-Methods"] = "GET, POST"
        headers["Access-Control-Max-Age"] = str(_PREFLIGHT_LASTS)
    return response
