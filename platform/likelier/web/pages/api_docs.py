"""The API's reference, rendered from its OpenAPI document."""

from collections import defaultdict
from typing import Any

from flask import Blueprint, current_app, render_template

from likelier.access.roles import KEY_ROLES, Caller, May
from likelier.web import openapi
from likelier.web.guard import mark_of, requires

blueprint = Blueprint("api_docs", __name__)

_FIRST = ("experiments", "events", "assign", "results")  # the order in which a newcomer needs them


@blueprint.get("/api/docs")
@requires(May.READ)
def show() -> str:
    document = openapi.document(current_app)
    marks = {
        endpoint.replace(".", "_"): mark_of(current_app, endpoint)
        for endpoint in current_app.view_functions
    }
    groups: dict[str, list[dict[str, Any]]] = defaultdict(list, {tag: [] for tag in _FIRST})
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            mark = marks[operation["operationId"]]
            roles = [r for r in KEY_ROLES if isinstance(mark, May) and Caller("", r).may(mark)]
            extra = {"path": path, "method": method.upper(), "roles": roles}
            groups[operation["tags"][0]].append(operation | extra)
    return render_template(
        "api_docs/index.html",
        version=document["info"]["version"],
        groups={tag: listed for tag, listed in groups.items() if listed},
        schemas=document["components"]["schemas"],
    )
