from functools import partial

from flask import Blueprint, redirect, render_template, url_for
from werkzeug import Response

from likelier.access.roles import May
from likelier.delivery import destinations, outbox
from likelier.reports import alerts, archive, messages, publish, schedules
from likelier.stats import wording
from likelier.web.context import database, settings
from likelier.web.guard import caller, requires
from likelier.web.pages._paging import paged

blueprint = Blueprint("reports", __name__, url_prefix="/reports")


@blueprint.get("")
@requires(May.READ)
def index() -> str:
    runs = (run for schedule in schedules.every(database()) for run in schedule.next_runs)
    return render_template(
        "reports/index.html",
        next_run=min(runs, default=None),
        destinations=destinations.every(database()),
        **paged("reports", partial(archive.latest, database())),
    )


@blueprint.post("")
@requires(May.EDIT)
def create() -> Response:
    report = publish.keep_one_now(database(), settings().site)
    return redirect(url_for(".read", report_id=report.id), 303)


@blueprint.get("/alerts")
@requires(May.READ)
def past_alerts() -> str:
    seconds = settings().alert_after
    hold = wording.count(*((seconds, "second") if seconds % 60 else (seconds / 60, "minute")))
    found = paged("alerts", partial(alerts.newest, database()))
    return render_template("reports/alerts.html", hold=hold, **found)


@blueprint.get("/<report_id>")
@requires(May.READ)
def read(report_id: str) -> str:
    report, deliveries = archive.heading(database(), report_id), []
    if caller().may(May.ADMIN):
        topic = messages.report_topic(report.id)
        deliveries = outbox.latest(database(), destinations.MAX_DESTINATIONS, topic=topic)
    return render_template("reports/report.html", report=report, deliveries=deliveries)
