"""Takes the two busiest routes past Flask, which costs more than storing an event does.

Only for a server's key, which needs no session, CORS or rate limit. Any other request to these
routes goes through Flask and the guard, and ends at the same function.
"""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

import msgspec
from flask import Flask

from likelier.access.roles import May
from likelier.errors import LikelierError
from likelier.web import guard, problems
from likelier.web.api import assign, events
from likelier.web.context import Services

_ROUTES = {"/api/v1/events": events.answer, "/api/v1/assign": assign.answer}
_encode = msgspec.json.Encoder().encode


def install(app: Flask, services: Services) -> None:
    through_flask = app.wsgi_app
    keys, log_writer = services.keys, services.log_writer

    def wsgi_app(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        answer = _ROUTES.get(environ["PATH_INFO"]) if environ["REQUEST_METHOD"] == "POST" else None
        if not answer or "HTTP_ORIGIN" in environ or environ.get("QUERY_STRING"):
            return through_flask(environ, start_response)
        try:
            who = (secret := guard.bearer_key(environ)) and keys.identify(secret)
            if not (who and who.may(May.SEND_COUNTS)):
                return through_flask(environ, start_response)
            body = _encode(answer(environ, who, log_writer))
        except LikelierError as error:
            with app.request_context(environ):
                return problems.answer(error)(environ, start_response)
        headers = [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
        start_response("200 OK", headers)
        return [body]

    app.wsgi_app = wsgi_app  # type: ignore[method-assign]
