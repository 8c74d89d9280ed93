"""Cookies, security headers and trust in proxies. A request with a key skips nearly all of it."""

from datetime import timedelta

from flask import Flask, Request, Response, request, session
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface, SessionMixin
from flask_wtf.csrf import generate_csrf
from werkzeug.middleware.proxy_fix import ProxyFix

from likelier.access.roles import May
from likelier.access.sessions import cookie_secret
from likelier.access.tokens import digest
from likelier.settings import Settings
from likelier.web import guard
from likelier.web.context import Services

# A view that sets one of these itself keeps its own.
_HEADERS = {
    # Charts set styles inline, and draw into data: and blob: images to save a picture.
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "SAMEORIGIN",
    "Referrer-Policy": "same-origin",  # one-time links are secrets
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _Cookies(SecureCookieSessionInterface):
    """Flask's signed cookie. It holds the session's token, the CSRF token and flashed messages."""

    def __init__(self, settings: Settings) -> None:
        self._always_secure = settings.public_url.startswith("https://")

    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        if "HTTP_COOKIE" not in request.environ or guard.bearer_key(request.environ) is not None:
            return SecureCookieSession()
        return super().open_session(app, request)

    def save_session(self, app: Flask, session: SessionMixin, response: Response) -> None:
        if session.modified and guard.bearer_key(request.environ) is None:
            super().save_session(app, session, response)

    def get_cookie_secure(self, app: Flask) -> bool:
        return self._always_secure or request.is_secure

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root or "/"


def install(app: Flask, services: Services) -> None:
    """Call it once every route has been added."""
    settings, secret = services.settings, cookie_secret(services.database)
    app.config.update(
        SECRET_KEY=secret,
        # Cookies ignore ports, so two installations on one host need different names.
        SESSION_COOKIE_NAME=f"likelier_{digest(secret)[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        # The cookie outlives its session, to tell the throttle that this browser is known.
        PERMANENT_SESSION_LIFETIME=timedelta(days=365),
        WTF_CSRF_TIME_LIMIT=None,
    )
    app.session_interface = _Cookies(settings)
    guard.install(app)
    app.after_request(_add_headers)
    app.jinja_env.globals.update(csrf_token=generate_csrf, visitor=guard.caller_if_any, may=_may)
    if hops := settings.proxies:
        app.wsgi_app = ProxyFix(  # type: ignore[method-assign]
            app.wsgi_app, x_for=hops, x_proto=1, x_host=1, x_prefix=1
        )


def _add_headers(response: Response) -> Response:
    if response.content_type != "application/json" or session:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        if request.is_secure:
            response.headers.setdefault("Strict-Transport-Security", "max-age=31536000")
    return response


def _may(permission: str) -> bool:
    """For templates, to offer only what will work: `{% if may("edit") %}`."""
    who = guard.caller_if_any()
    return who is not None and who.may(May[permission.upper()])
