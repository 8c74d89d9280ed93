from flask import Blueprint, render_template

from likelier.access.roles import May
from likelier.experiments import past
from likelier.stats.inputs import MIN_HISTORY
from likelier.web.bodies import read_query
from likelier.web.context import database
from likelier.web.guard import requires
from likelier.web.pages._paging import PAGE_SIZE, PageQuery

blueprint = Blueprint("history", __name__)


@blueprint.get("/history")
@requires(May.READ)
def index() -> str:
    from likelier.stats import lift  # loads NumPy
    from likelier.web.pages import _lifts

    history, page = past.load(database()), read_query(PageQuery).page
    shown = history.finished[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    prior = history.lift_prior
    rows = [row for each in shown for row in _lifts.of(each, prior)]
    return render_template(
        "history/index.html",
        history=history,
        rows=rows,
        axis=_lifts.axis(rows),
        bands=_lifts.bands(history.finished, prior) if prior else [],
        ranges=[lift.middle(prior, share) for share in (0.5, 0.9)] if prior else [],
        page=page,
        pages=-(-len(history.finished) // PAGE_SIZE),
        needed=MIN_HISTORY,
    )
