"""Makes reports, on a schedule or on request, and hands them to the outbox."""

import logging
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import bindparam, func, select, update

from likelier import clock
from likelier.delivery import destinations, outbox
from likelier.errors import UnavailableError
from likelier.reports import archive, messages
from likelier.reports import schedules as timetable
from likelier.reports.compose import compose
from likelier.reports.model import Report
from likelier.reports.schedules import Schedule
from likelier.store import Database
from likelier.store.tables.reports import schedules

log = logging.getLogger(__name__)

_STATE = select(func.count(), func.min(schedules.c.due_at))
_DUE = select(schedules).where(schedules.c.due_at <= bindparam("now")).order_by(schedules.c.due_at)


def has_work(database: Database) -> bool:
    with database.read() as connection:
        count, due_at = connection.execute(_STATE).one()
    return not count or (due_at is not None and due_at <= clock.now())


def run_all_due(database: Database, site: str) -> None:
    timetable.provide_daily(database)
    with database.read() as connection:
        due = connection.execute(_DUE, {"now": clock.now()}).all()
    for row in due:
        try:
            run(database, site, timetable.of_row(row), row.due_at)
        except UnavailableError:
            raise
        except Exception:
            log.exception("The report of schedule %d failed", row.id)


def run(
    database: Database, site: str, schedule: Schedule, due_at: datetime | None = None
) -> Report:
    """Makes a schedule's report, stores it and queues it. Without `due_at` it is an extra one."""
    draft = compose(
        database,
        site,
        schedule.experiments,
        title=schedule.name,
        timezone=schedule.timezone,
        schedule_id=schedule.id,
    )
    edition = archive.prepare(draft)
    message = messages.of_report(edition.report, edition.html)
    # One transaction moves the due time, stores the report and queues it: all happen once or none.
    with database.write() as connection:
        if due_at:
            still_due = (schedules.c.id == schedule.id) & (schedules.c.due_at == due_at)
            moved = update(schedules).where(still_due).values(due_at=timetable.next_due(schedule))
            if not connection.execute(moved).rowcount:
                return draft
        archive.store(connection, edition, schedule.id, covers_all=not schedule.experiments)
        outbox.add(
            connection, message, destinations.taking(connection, "reports", schedule.destinations)
        )
    return edition.report


def keep_one_now(database: Database, site: str, keys: Sequence[str] = ()) -> Report:
    """Makes a report and stores it. It is sent nowhere."""
    edition = archive.prepare(compose(database, site, keys))
    with database.write() as connection:
        archive.store(connection, edition, None, covers_all=not keys)
    return edition.report
