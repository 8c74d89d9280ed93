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
    from likelier.web.pages import _lifts  # loads NumPy

    history = past.load(database())
    shown = paged("finished", lambda limit, offset: history.finished[offset : offset + limit])
    priors = history.lift_priors
    rows = [
        row
        for each in shown["finished"]
        for row in _lifts.of(each, priors[past.family_of(each.experiment)])
    ]
    families = [lifts for lifts in history.lifts.values() if lifts.finished]
    return render_template(
        "history/index.html",
        history=history,
        rows=rows,
        axis=_lifts.axis(rows),
        lessons=[_lifts.lesson(lifts) for lifts in families or [history.lifts["rate"]]],
        page=shown["page"],
        pages=-(-len(history.finished) // PAGE_SIZE),
        needed=MIN_HISTORY,
    )
