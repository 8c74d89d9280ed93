from flask import Blueprint, Response, current_app

from likelier.access.roles import May
from likelier.web import openapi
from likelier.web.bodies import json_response
from likelier.web.guard import open_to_all, requires

blueprint = Blueprint("api_service", __name__)


@blueprint.get("/healthz")
@open_to_all
def health() -> Response:
    return json_response({"status": "ok"})


@blueprint.get("/api/v1/openapi.json")
@requires(May.READ)
def openapi_document() -> Response:
    return json_response(openapi.document(current_app))
