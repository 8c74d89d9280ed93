from typing import Annotated

import msgspec
from flask import Blueprint, render_template
from msgspec import Meta

from likelier.access.roles import May
from likelier.experiments import past
from likelier.stats.inputs import MIN_HISTORY
from likelier.web.bodies import read_query
from likelier.web.context import database
from likelier.web.guard import requires

blueprint = Blueprint("history", __name__)

_PAGE = 25


class _Place(msgspec.Struct):
    page: Annotated[int, Meta(ge=1, le=10**6)] = 1


@blueprint.get("/history")
@requires(May.READ)
def index() -> str:
    from likelier.web.pages import _lifts  # loads NumPy

    history, page = past.load(database()), read_query(_Place).page
    shown = history.finished[(page - 1) * _PAGE : page * _PAGE]
    prior = history.lift_prior
    rows = [row for each in shown for row in _lifts.of(each, prior)]
    return render_template(
        "history/index.html",
        history=history,
        rows=rows,
        axis=_lifts.axis(rows),
        bands=_lifts.bands(history.finished, prior) if prior else [],
        ranges=[_lifts.middle(prior, share) for share in (0.5, 0.9)] if prior else [],
        page=page,
        pages=-(-len(history.finished) // _PAGE),
        needed=MIN_HISTORY,
    )
