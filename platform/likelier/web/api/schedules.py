import msgspec
from flask import Blueprint, Response, url_for

from likelier.access.roles import May
from likelier.reports import publish, schedules
from likelier.reports.model import Report
from likelier.reports.schedules import NewSchedule, Schedule
from likelier.web.bodies import created, json_response, read_fields
from likelier.web.context import database, settings
from likelier.web.guard import requires
from likelier.web.openapi import documented, edit_of

blueprint = Blueprint("api_schedules", __name__, url_prefix="/api/v1/schedules")


class ScheduleList(msgspec.Struct):
    schedules: list[Schedule]


@blueprint.get("")
@requires(May.READ)
@documented(ScheduleList)
def index() -> Response:
    """List the schedules, with their next runs."""
    return json_response(ScheduleList(schedules.every(database())))


@blueprint.post("")
@requires(May.EDIT)
@documented(Schedule, body=NewSchedule, status=201)
def create() -> Response:
    """Schedule a report.

    `cron` has crontab's five fields, in which 0 and 7 are Sunday.
    """
    schedule = schedules.create(database(), read_fields())
    return created(schedule, url_for(".read", schedule_id=schedule.id))


@blueprint.get("/<int:schedule_id>")
@requires(May.READ)
@documented(Schedule)
def read(schedule_id: int) -> Response:
    """Read a schedule."""
    return json_response(schedules.get(database(), schedule_id))


@blueprint.patch("/<int:schedule_id>")
@requires(May.EDIT)
@documented(Schedule, body=edit_of(NewSchedule, "ScheduleEdit"))
def edit(schedule_id: int) -> Response:
    """Edit, pause or resume a schedule."""
    return json_response(schedules.edit(database(), schedule_id, read_fields()))


@blueprint.delete("/<int:schedule_id>")
@requires(May.EDIT)
@documented(status=204)
def remove(schedule_id: int) -> Response:
    """Delete a schedule. Its reports are kept."""
    schedules.remove(database(), schedule_id)
    return Response(status=204)


@blueprint.post("/<int:schedule_id>/run")
@requires(May.EDIT)
@documented(Report, status=201)
def run(schedule_id: int) -> Response:
    """Make and send a schedule's report now. Its next run stays as it is."""
    schedule = schedules.get(database(), schedule_id)
    return json_response(publish.run(database(), settings().site, schedule), 201)
