"""What the routes of other vendors' protocols share."""

from collections.abc import Callable

from flask import Blueprint, Response, request
from werkzeug.exceptions import HTTPException

from likelier.errors import InvalidError, LikelierError
from likelier.web.bodies import json_response
from likelier.web.problems import describe
from likelier.web.senders import open_to_browsers

# Makes the body of a refusal from the error, its status and its message.
Wording = Callable[[Exception, int, str], object]


def vendor_blueprint(name: str, url_prefix: str, wording: Wording) -> Blueprint:
    """Routes that are open to browsers, and refuse in their protocol's own form."""

    def refuse(error: LikelierError | HTTPException) -> Response:
        status, message, headers = describe(error)
        if isinstance(error, InvalidError):
            status = 400  # none of these protocols knows 422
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
