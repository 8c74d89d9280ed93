"""Is my tracking working?"""

from typing import Annotated

import msgspec
from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from likelier import clock
from likelier.access.roles import May
from likelier.files.imports import history
from likelier.ingest import contents, tracking
from likelier.web.bodies import read_query
from likelier.web.context import database
from likelier.web.guard import caller, requires

blueprint = Blueprint("tracking", __name__, url_prefix="/tracking")

BATCHES = 15
REFUSALS = 10
EVENTS = 100
MAX_BATCH = 2**63 - 1


class _Query(msgspec.Struct):
    page: Annotated[int, msgspec.Meta(ge=1, le=10**7)] = 1
    batch: Annotated[int, msgspec.Meta(ge=1, le=MAX_BATCH)] | None = None
    imports: bool = False


@blueprint.get("")
@requires(May.READ)
def index() -> ResponseReturnValue:
    query = read_query(_Query)
    if query.batch:
        return redirect(url_for(".batch", batch_id=query.batch))
    batches = history.latest(database(), BATCHES, requests=not query.imports)
    refusals = tracking.latest_refusals(database(), REFUSALS + 1, (query.page - 1) * REFUSALS)
    return render_template(
        "tracking/index.html",
        query=query,
        batches=batches,
        first_events=contents.first_events(database(), [each.batch for each in batches]),
        refusals=refusals[:REFUSALS],
        more_refusals=len(refusals) > REFUSALS,
        matching=tracking.match_latest_conversions(database()),
        events_read=tracking.EVENTS_READ,
    )


@blueprint.get(f"/batches/<int(max={MAX_BATCH}):batch_id>")
@requires(May.READ)
def batch(batch_id: int) -> str:
    page = read_query(_Query).page
    found, events = contents.batch_with_events(
        database(), batch_id, EVENTS + 1, (page - 1) * EVENTS
    )
    return render_template(
        "tracking/batch.html",
        batch=found,
        events=events[:EVENTS],
        page=page,
        more=len(events) > EVENTS,
        from_micros=clock.from_micros,
    )


@blueprint.post("/batches/<int:batch_id>/void")
@requires(May.ADMIN)
def void(batch_id: int) -> ResponseReturnValue:
    history.undo(database(), str(batch_id), caller().name)
    flash(f"Batch {batch_id} is voided: its events stay in the log, and no longer count.")
    return redirect(url_for(".index"), 303)
