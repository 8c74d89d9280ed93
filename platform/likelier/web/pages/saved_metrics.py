"""The Metrics page. A key is any text, so it travels in the query and not in the path."""

from collections.abc import Mapping

from flask import Blueprint, flash, redirect, render_template, request, url_for
from werkzeug import Response

from likelier.access.roles import May
from likelier.counting import arriving
from likelier.errors import InvalidError
from likelier.experiments import saved_metrics
from likelier.experiments.saved_metrics import SavedMetric
from likelier.web.context import database
from likelier.web.forms import keeping_input, render_form
from likelier.web.guard import requires
from likelier.web.pages import _metric
from likelier.web.pages._typed import Typed

# /metrics is Prometheus's.
blueprint = Blueprint("saved_metrics", __name__, url_prefix="/saved-metrics")
blueprint.add_app_template_global(_metric.in_words, "metric_in_words")
blueprint.add_app_template_global(_metric.examples, "example_conversions")


@blueprint.get("")
@requires(May.READ)
def index() -> str:
    return render_template(
        "metrics/index.html",
        metrics=saved_metrics.every(database()),
        events=arriving.latest_first(database()),
    )


@blueprint.route("/new", methods=["GET", "POST"])
@requires(May.EDIT)
def new() -> Response:
    return _form(None, {})


@blueprint.route("/edit", methods=["GET", "POST"])
@requires(May.EDIT)
def edit() -> Response:
    metric = saved_metrics.get(database(), request.values.get("key", ""))
    return _form(metric, choices()[metric.key])


@blueprint.post("/delete")
@requires(May.EDIT)
def remove() -> Response:
    saved_metrics.remove(database(), request.form.get("key", ""))
    flash("The metric was deleted. Experiments keep their copies.")
    return redirect(url_for(".index"), 303)


def choices() -> dict[str, dict[str, str]]:
    """The texts of each saved metric. A goal that nobody stated is left to choose."""
    stated = saved_metrics.stated(database())
    return {
        metric.key: _metric.texts(metric) | {"goal": stated.get(metric.key, {}).get("goal", "")}
        for metric in saved_metrics.every(database())
    }


def _form(metric: SavedMetric | None, texts: Mapping[str, str]) -> Response:
    if request.method == "POST":
        with keeping_input(), Typed(request.form) as typed:
            fields = _metric.read(typed, "", [metric] if metric else [])
            fields["always"] = "always" in request.form
            if goal := typed.text("goal"):
                fields["goal"] = goal
            key = fields.get("key", "")
            if not metric and key in saved_metrics.stated(database()):
                raise InvalidError.at("key", "is taken by another saved metric")
            saved_metrics.put(database(), key, fields)
            flash(
                "Saved. Experiments that already have it keep their copies." if metric else "Saved."
            )
            return redirect(url_for(".index"), 303)
    events = arriving.latest_first(database())
    return render_form("metrics/form.html", metric=metric, texts=texts, events=events)
