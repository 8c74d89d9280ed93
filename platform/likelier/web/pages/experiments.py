"""The list of experiments."""

import math
from typing import Annotated, Literal

import msgspec
from flask import Blueprint, render_template
from msgspec import Meta

from likelier.access.roles import May
from likelier.decisions import overview
from likelier.experiments import records
from likelier.experiments.model import Status
from likelier.stats import wording
from likelier.web.bodies import read_query
from likelier.web.context import database
from likelier.web.guard import requires
from likelier.web.pages import _figures

blueprint = Blueprint("experiments", __name__)
blueprint.record_once(
    lambda state: state.app.jinja_env.globals.update(figures=_figures, wording=wording)
)

PAGE_SIZE = 25


class _Query(msgspec.Struct):
    search: str = ""
    status: Status | Literal["archived", ""] = ""
    page: Annotated[int, Meta(ge=1, le=10**6)] = 1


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
