from flask import Blueprint, Response

from likelier.access.roles import May
from likelier.ingest import batches
from likelier.web.bodies import json_response
from likelier.web.context import database
from likelier.web.guard import caller, requires
from likelier.web.openapi import documented

blueprint = Blueprint("api_batches", __name__, url_prefix="/api/v1")


@blueprint.delete("/batches/<batch>")
@requires(May.ADMIN)
@documented(batches.Voided)
def void(batch: str) -> Response:
    """Void a request or an import.

    Its events stay in the log and no longer count, and their ids can be used again.
    """
    return json_response(batches.void(database(), batch, caller().name))
