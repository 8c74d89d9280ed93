"""The list of experiments."""

import math
from typing import Literal

from flask import Blueprint, render_template

from likelier.access.roles import May
from likelier.decisions import overview
from likelier.decisions.stage import stage_of
from likelier.experiments import records
from likelier.experiments.model import Status
from likelier.stats import wording
from likelier.web.bodies import read_query
from likelier.web.context import database
from likelier.web.guard import requires
from likelier.web.pages import _figures
from likelier.web.pages._paging import PAGE_SIZE, PageQuery

blueprint = Blueprint("experiments", __name__)
blueprint.record_once(
    lambda state: state.app.jinja_env.globals.update(
        figures=_figures, wording=wording, stage_of=stage_of
    )
)


class _Query(PageQuery):
    search: str = ""
    status: Status | Literal["archived", ""] = ""


@blueprint.get("/")
@requires(May.READ)
def index() -> str:
    query = read_query(_Query)
    status = None if query.status == "archived" else query.status or None
    condition = records.matching(status, query.search, archived=query.status == "archived")
    found = overview.page(database(), condition, PAGE_SIZE, PAGE_SIZE * (query.page - 1))
    return render_template(
        "experiments/list.html",
        query=query,
        overview=found,
        pages=math.ceil(found.total / PAGE_SIZE),
    )
