from collections.abc import Callable
from functools import partial
from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from werkzeug import Response

from likelier import clock
from likelier.access.roles import May
from likelier.delivery import destinations
from likelier.reports import compose, cron, publish, schedules
from likelier.reports.render import moment
from likelier.reports.schedules import NewSchedule, Schedule
from likelier.web.context import database, settings
from likelier.web.forms import keeping_input, render_form
from likelier.web.guard import requires
from likelier.web.pages._typed import Typed

blueprint = Blueprint("schedules", __name__, url_prefix="/reports/schedules")


@blueprint.get("")
@requires(May.READ)
def index() -> str:
    found = schedules.every(database())
    return render_template(
        "reports/schedules.html", schedules=found, takers=_takers(), moment=moment
    )


@blueprint.route("/new", methods=["GET", "POST"])
@requires(May.EDIT)
def new() -> Response:
    blank = NewSchedule(name="Weekly report", cron="0 8 * * 1")
    return _form(blank, partial(schedules.create, database()))


@blueprint.route("/<int:schedule_id>", methods=["GET", "POST"])
@requires(May.EDIT)
def edit(schedule_id: int) -> Response:
    schedule = schedules.get(database(), schedule_id)
    return _form(schedule, partial(schedules.edit, database(), schedule_id))


@blueprint.post("/<int:schedule_id>/delete")
@requires(May.EDIT)
def remove(schedule_id: int) -> Response:
    schedules.remove(database(), schedule_id)
    flash("The schedule was deleted. Its reports are kept.")
    return redirect(url_for(".index"), 303)


@blueprint.post("/<int:schedule_id>/run")
@requires(May.EDIT)
def run(schedule_id: int) -> Response:
    schedule = schedules.get(database(), schedule_id)
    report = publish.run(database(), settings().site, schedule)
    return redirect(url_for("reports.read", report_id=report.id), 303)


def _form(schedule: NewSchedule, save: Callable[[dict[str, Any]], object]) -> Response:
    in_words, runs = "", []
    if request.method == "POST":
        with keeping_input(), Typed(request.form) as typed:
            fields = _fields(typed)
            if "preview" not in request.form:
                save(fields)
                flash("The schedule was saved.")
                return redirect(url_for(".index"), 303)
            expression, zone = fields["cron"], fields["timezone"]
            cron.check(expression, zone)
            in_words = cron.in_words(expression)
            runs = [moment(run, zone) for run in cron.next_runs(expression, zone, clock.now(), 5)]
    with database().read() as connection:
        offered = compose.chosen(connection, schedule.experiments) + compose.chosen(connection, ())
    return render_form(
        "reports/schedule_form.html",
        schedule=schedule,
        saved=isinstance(schedule, Schedule),
        experiments={experiment.key: experiment for experiment in offered}.values(),
        takers=_takers(),
        zones=sorted(cron.zones()),
        in_words=in_words,
        runs=runs,
    )


def _fields(typed: Typed) -> dict[str, Any]:
    form = request.form
    return {name: typed.text(name) for name in ("name", "cron", "timezone")} | {
        "experiments": form.getlist("experiments"),
        "destinations": form.getlist("destinations", int) if form.get("to") == "chosen" else None,
        "enabled": "paused" not in form,
    }


def _takers() -> list[destinations.Destination]:
    return [each for each in destinations.every(database()) if each.reports]
