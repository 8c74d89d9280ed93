from flask import Blueprint, Response, current_app, request
from msgspec.structs import asdict

from likelier.access.roles import May
from likelier.operations.health import health
from likelier.operations.metrics import exposition
from likelier.web import openapi
from likelier.web.bodies import json_response
from likelier.web.context import database, settings
from likelier.web.guard import open_to_all, requires
from likelier.web.openapi import documented

blueprint = Blueprint("api_service", __name__)


@blueprint.get("/healthz")
@open_to_all
def healthz() -> Response:
    """Ready to work or, with `?live`, merely running."""
    if "live" in request.args:
        return json_response({"status": "ok"})
    parts = asdict(health(database(), settings().look_every))
    ready = all(parts.values())
    return json_response({"status": "ok" if ready else "failing", **parts}, 200 if ready else 503)


@blueprint.get("/metrics")
@requires(May.READ)
@documented(also=["text/plain"])
def metrics() -> Response:
    """Metrics for Prometheus."""
    return Response(exposition(database()), content_type="text/plain; version=0.0.4; charset=utf-8")


@blueprint.get("/api/v1/openapi.json")
@requires(May.READ)
def openapi_document() -> Response:
    return json_response(openapi.document(current_app))
