from flask import Blueprint, render_template

from likelier.access.roles import May
from likelier.experiments import past
from likelier.stats.inputs import MIN_HISTORY
from likelier.web.context import database
from likelier.web.guard import requires
from likelier.web.pages._paging import PAGE_SIZE, paged

blueprint = Blueprint("history", __name__)


@blueprint.get("/history")
@requires(May.READ)
def index() -> str:
    from likelier.stats import lift  # loads NumPy
    from likelier.web.pages import _lifts

    history = past.load(database())
    shown = paged("finished", lambda limit, offset: history.finished[offset : offset + limit])
    prior = history.lift_prior
    rows = [row for each in shown["finished"] for row in _lifts.of(each, prior)]
    return render_template(
        "history/index.html",
        history=history,
        rows=rows,
        axis=_lifts.axis(rows),
        bands=_lifts.bands(history.finished, prior) if prior else [],
        ranges=[lift.middle(prior, share) for share in (0.5, 0.9)] if prior else [],
        page=shown["page"],
        pages=-(-len(history.finished) // PAGE_SIZE),
        needed=MIN_HISTORY,
    )
