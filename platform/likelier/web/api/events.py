from flask import Blueprint, Response

from likelier.access.roles import May
from likelier.errors import ForbiddenError, LikelierError
from likelier.ingest import batches
from likelier.ingest.parse import parse_events
from likelier.ingest.wire import Counts, Receipt, Sent, Submission, Totals
from likelier.web.bodies import json_response, read_body
from likelier.web.context import database, intake
from likelier.web.guard import caller, requires
from likelier.web.openapi import documented

blueprint = Blueprint("api_events", __name__, url_prefix="/api/v1")


@blueprint.post("/events")
@requires(May.SEND)
@documented(Receipt, body=Sent | list[Sent])
def send() -> Response:
    """Send events.

    The body is one event, an array, or one event on each line, and may be gzipped. It is stored
    whole or not at all, and is on disk before the answer.
    """
    sender = caller()
    try:
        events, problems = parse_events(read_body())
        if not sender.may(May.SEND_COUNTS) and any(isinstance(e, Counts | Totals) for e in events):
            raise ForbiddenError("A public key cannot send counts or totals")
    except LikelierError as error:
        intake().note_refusal("api", sender.name, error)
        raise
    return json_response(intake().submit(Submission(events, "api", sender.name, problems)))


@blueprint.delete("/batches/<batch>")
@requires(May.ADMIN)
@documented(batches.Voided)
def void(batch: str) -> Response:
    """Void a request or an import.

    Its events stay in the log and no longer count, and their ids can be used again.
    """
    return json_response(batches.void(database(), batch, caller().name))
