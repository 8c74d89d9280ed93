"""Decides who may call each route. Every view carries one of three marks, or the app won't start.

@blueprint.get("/things")
@requires(May.READ)
def things(): ...
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NoReturn, TypeVar
from wsgiref.types import WSGIEnvironment

from flask import Flask, Request, abort, g, redirect, request, session, url_for
from flask_wtf.csrf import validate_csrf
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, Unauthorized
from werkzeug.wrappers import Response
from wtforms import ValidationError

from likelier.access.roles import Caller, May
from likelier.access.sessions import identify_session
from likelier.web.context import database, services

View = TypeVar("View", bound=Callable[..., Any])

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_TO_DO = {
    May.READ: "read experiments and results",
    May.EDIT: "change experiments",
    May.ADMIN: "do this: it takes an admin",
    May.SEND: "send events or ask for assignments",
    May.SEND_COUNTS: "send counts or totals",
}


class Unguarded(Enum):
    OPEN = auto()
    CHECKS_OWN_KEY = auto()


def requires(permission: May) -> Callable[[View], View]:
    return lambda view: _mark(view, permission)


def open_to_all(view: View) -> View:
    """Needs no key or session. A form on such a page still needs its CSRF token."""
    return _mark(view, Unguarded.OPEN)


def checks_own_key(view: View) -> View:
    """For protocols that put the key elsewhere: the view calls `identify_key` itself."""
    return _mark(view, Unguarded.CHECKS_OWN_KEY)


def _mark(view: View, mark: May | Unguarded) -> View:
    vars(view)["access"] = mark
    return view


def mark_of(app: Flask, endpoint: str) -> May | Unguarded:
    if endpoint == "static":
        return Unguarded.OPEN
    mark: May | Unguarded | None = getattr(app.view_functions[endpoint], "access", None)
    if mark is None:
        raise TypeError(f"{endpoint} needs @requires, @open_to_all or @checks_own_key")
    return mark


def caller() -> Caller:
    """Who is calling a view marked with `requires`."""
    found: Caller = g.caller
    return found


def caller_if_any() -> Caller | None:
    found: Caller | None = g.get("caller")
    return found


def identify_key(secret: str) -> Caller | None:
    return services().keys.identify(secret)


def demand(who: Caller, permission: May) -> None:
    if not who.may(permission):
        holder = "An account" if who.is_person else "A key"
        raise Forbidden(f"{holder} with the role {who.role} may not {_TO_DO[permission]}.")


def bearer_key(environ: WSGIEnvironment) -> str | None:
    scheme, _, secret = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def install(app: Flask) -> None:
    for endpoint in app.view_functions:
        mark_of(app, endpoint)

    @app.before_request
    def guard() -> Response | None:
        # Each use of the proxy costs as much as the rest of a key's check.
        asked: Request = request._get_current_object()  # type: ignore[attr-defined]
        mark = mark_of(app, asked.endpoint) if asked.endpoint else None
        if mark is Unguarded.CHECKS_OWN_KEY or asked.endpoint == "static":
            return None
        if mark and asked.method == "OPTIONS":  # a browser's preflight, which carries no key
            return app.make_default_options_response()
        if isinstance(mark, May) and (secret := bearer_key(asked.environ)) is not None:
            g.caller = admit_key(identify_key(secret), mark, asked)
            return None
        token = session.get("token")
        g.caller = person = identify_session(database(), token) if token else None
        if isinstance(mark, May):
            demand(person or _ask_to_sign_in(), mark)
        if mark and asked.method not in _SAFE_METHODS:
            _check_csrf()
        return None


def admit_key(key: Caller | None, permission: May, asked: Request) -> Caller:
    if key is None:
        raise unauthorized("This key is unknown or has been revoked.")
    demand(key, permission)
    if key.origins and not key.allows_origin(asked.origin):
        raise Forbidden("This key is limited to other origins.")
    return key


def wants_page() -> bool:
    """Whether a browser is waiting to show the answer to a person."""
    accepts = request.accept_mimetypes
    prefers_html = accepts["text/html"] > accepts["application/json"]
    return prefers_html and not request.path.startswith("/api/v1/")


def _ask_to_sign_in() -> NoReturn:
    if not wants_page():
        raise unauthorized("Send a key in the header `Authorization: Bearer KEY`, or sign in.")
    back = request.full_path.removesuffix("?") if request.method == "GET" else "/"
    abort(redirect(url_for("signin.sign_in", next=None if back == "/" else back), 303))


def unauthorized(message: str) -> Unauthorized:
    return Unauthorized(message, www_authenticate=WWWAuthenticate("Bearer", {"realm": "Likelier"}))


def _check_csrf() -> None:
    token = request.headers.get("X-CSRF-Token") or request.form.get("csrf_token")
    try:
        validate_csrf(token)  # type: ignore[no-untyped-call]
    except ValidationError:
        raise Forbidden(
            "The CSRF token is missing or out of date. Go back, reload the page and try again."
        ) from None
