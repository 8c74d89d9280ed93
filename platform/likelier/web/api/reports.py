import msgspec
from flask import Blueprint, Response, url_for

from likelier import validation
from likelier.access.roles import May
from likelier.reports import alerts, archive, publish, render
from likelier.reports.model import Alert, Format, Report
from likelier.reports.schedules import Keys
from likelier.web.api._slices import Slice
from likelier.web.bodies import MAX_SMALL_BODY, created, json_response, read_body, read_query
from likelier.web.context import database, settings
from likelier.web.guard import requires
from likelier.web.openapi import documented

blueprint = Blueprint("api_reports", __name__, url_prefix="/api/v1")


class ReportList(msgspec.Struct):
    reports: list[archive.ReportHeading]


class AlertList(msgspec.Struct):
    alerts: list[Alert]


class ReportRequest(msgspec.Struct, forbid_unknown_fields=True):
    experiments: Keys = []


class ReportQuery(msgspec.Struct):
    format: Format = "json"


@blueprint.get("/reports")
@requires(May.READ)
@documented(ReportList, query=Slice)
def index() -> Response:
    """List the stored reports, newest first."""
    query = read_query(Slice)
    return json_response(ReportList(archive.latest(database(), query.limit, query.offset)))


@blueprint.post("/reports")
@requires(May.EDIT)
@documented(Report, body=ReportRequest, status=201)
def create() -> Response:
    """Make a report now, and store it.

    It is sent nowhere. To send one, run a schedule.
    """
    asked = validation.decode(read_body(MAX_SMALL_BODY) or b"{}", ReportRequest)
    report = publish.keep_one_now(database(), settings().site, asked.experiments)
    return created(report, url_for(".read", report_id=report.id))


@blueprint.get("/reports/<report_id>")
@requires(May.READ)
@documented(Report, query=ReportQuery, also=("text/html", "text/markdown"))
def read(report_id: str) -> Response:
    """Read a report, as it was sent."""
    form = read_query(ReportQuery).format
    text = archive.text(database(), report_id, form)
    return Response(text, content_type=render.MEDIA_TYPES[form])


@blueprint.get("/alerts")
@requires(May.READ)
@documented(AlertList, query=Slice)
def past_alerts() -> Response:
    """List alerts and retractions, newest first."""
    query = read_query(Slice)
    return json_response(AlertList(alerts.newest(database(), query.limit, query.offset)))
