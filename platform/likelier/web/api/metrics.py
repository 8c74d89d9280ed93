import msgspec
from flask import Blueprint, Response
from werkzeug.routing import PathConverter

from likelier.access.roles import May
from likelier.experiments import saved_metrics
from likelier.experiments.saved_metrics import SavedMetric
from likelier.web.bodies import json_response, read_fields
from likelier.web.context import database
from likelier.web.guard import requires
from likelier.web.openapi import documented, edit_of


class _AnyText(PathConverter):
    """Unlike a path, it can begin with a slash."""

    regex = r"[\s\S]+"
    part_isolating = False


blueprint = Blueprint("api_metrics", __name__, url_prefix="/api/v1/metrics")
blueprint.record_once(lambda state: state.app.url_map.converters.update(text=_AnyText))


class MetricList(msgspec.Struct):
    metrics: list[SavedMetric]


@blueprint.get("")
@requires(May.READ)
@documented(MetricList)
def index() -> Response:
    """List the saved metrics, by key."""
    return json_response(MetricList(saved_metrics.every(database())))


@blueprint.get("/<text:key>")
@requires(May.READ)
@documented(SavedMetric)
def read(key: str) -> Response:
    """Read a saved metric."""
    return json_response(saved_metrics.get(database(), key))


@blueprint.put("/<text:key>")
@requires(May.EDIT)
@documented(SavedMetric, body=edit_of(SavedMetric, "MetricFields"))
def save(key: str) -> Response:
    """Save a metric, in place of any with this key.

    An experiment that names it takes a copy, so a later change alters no experiment.
    """
    return json_response(saved_metrics.put(database(), key, read_fields()))


@blueprint.delete("/<text:key>")
@requires(May.EDIT)
@documented(status=204)
def remove(key: str) -> Response:
    """Delete a saved metric. Experiments keep their copies."""
    saved_metrics.remove(database(), key)
    return Response(status=204)
