"""What the routes of other vendors' protocols share."""

import logging
from collections.abc import Callable

from flask import Blueprint, Response, request
from werkzeug.exceptions import HTTPException

from likelier.errors import InvalidError, LikelierError, UnavailableError
from likelier.web.bodies import json_response
from likelier.web.problems import RETRY_AFTER, status_of
from likelier.web.senders import open_to_browsers

log = logging.getLogger(__name__)

# Makes the body of a refusal from the error, its status and its message.
Wording = Callable[[Exception, int, str], object]


def vendor_blueprint(name: str, url_prefix: str, wording: Wording) -> Blueprint:
    """Routes that are open to browsers, and refuse in their protocol's own form."""

    def refuse(error: LikelierError | HTTPException) -> Response:
        status, message, headers = _describe(error)
        response = json_response(wording(error, status, message), status)
        response.headers.update(headers)
        return response

    blueprint = Blueprint(name, __name__, url_prefix=url_prefix)
    blueprint.register_error_handler(LikelierError, refuse)
    blueprint.register_error_handler(HTTPException, refuse)
    return open_to_browsers(blueprint)


def with_etag(response: Response) -> Response:
    """Lets a client keep its copy for as long as the answer is the same, byte for byte."""
    response.add_etag()
    response.headers.update({"Cache-Control": "no-cache", "Vary": "Origin"})
    if request.if_none_match.contains_weak(response.get_etag()[0] or ""):
        response.status_code = 304
    return response


def _describe(error: LikelierError | HTTPException) -> tuple[int, str, dict[str, str]]:
    if isinstance(error, HTTPException):
        headers = {name: value for name, value in error.get_headers() if name != "Content-Type"}
        return error.code or 500, error.description or "", headers
    if isinstance(error, UnavailableError):
        log.warning("%s", error)  # it can name the database's host, so the client is not told
        return 503, "Likelier is busy. Try again shortly.", {"Retry-After": str(RETRY_AFTER)}
    return 400 if isinstance(error, InvalidError) else status_of(error), str(error), {}
