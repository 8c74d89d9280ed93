"""Keeps each report as it was sent, in every format. Later data and later templates change none."""

import secrets
from datetime import datetime
from typing import NamedTuple, get_args

import msgspec
from sqlalchemy import Connection, insert, select

from likelier.errors import NotFoundError
from likelier.reports import render
from likelier.reports.model import Format, Report
from likelier.store import Database, packing
from likelier.store.tables.reports import reports


class ReportHeading(msgspec.Struct, frozen=True):
    id: str
    created_at: datetime
    schedule_id: int | None
    title: str
    summary: str


class Edition(NamedTuple):
    """A report that is ready to store, so that the transaction has nothing left to compute."""

    report: Report
    html: str
    packed: dict[str, str]


_HEADINGS = select(*reports.c[ReportHeading.__struct_fields__])
_NEWEST_FIRST = reports.c.created_at.desc()


def prepare(draft: Report) -> Edition:
    report_id = f"{draft.created_at:%Y%m%d}-{secrets.token_hex(5)}"
    report = msgspec.structs.replace(draft, id=report_id, url=f"{draft.url}/{report_id}")
    texts = {form: render.report(report, form) for form in get_args(Format)}
    packed = {form: packing.pack(text.encode()) for form, text in texts.items()}
    return Edition(report, texts["html"], packed)


def store(
    connection: Connection, edition: Edition, schedule_id: int | None, *, covers_all: bool
) -> None:
    report = edition.report
    heading = {name: getattr(report, name) for name in ("id", "created_at", "title", "summary")}
    row = heading | edition.packed | {"schedule_id": schedule_id, "covers_all": covers_all}
    connection.execute(insert(reports), row)


def previous(connection: Connection, schedule_id: int | None) -> Report | None:
    """A schedule's last report or, without a schedule, the last on all experiments."""
    like = reports.c.covers_all if schedule_id is None else reports.c.schedule_id == schedule_id
    packed = connection.scalar(select(reports.c.json).where(like).order_by(_NEWEST_FIRST).limit(1))
    return msgspec.json.decode(packing.unpack(packed), type=Report) if packed else None


def latest(database: Database, limit: int, offset: int = 0) -> list[ReportHeading]:
    newest = _HEADINGS.order_by(_NEWEST_FIRST).limit(limit).offset(offset)
    with database.read() as connection:
        return [ReportHeading(*row) for row in connection.execute(newest)]


def heading(database: Database, report_id: str) -> ReportHeading:
    if report_id.isprintable():
        with database.read() as connection:
            if row := connection.execute(_HEADINGS.where(reports.c.id == report_id)).first():
                return ReportHeading(*row)
    raise NotFoundError(f"There is no report {report_id[:100]!r}")


def text(database: Database, report_id: str, form: Format) -> str:
    this = select(reports.c[form]).where(reports.c.id == heading(database, report_id).id)
    with database.read() as connection:
        return packing.unpack(connection.execute(this).scalar_one()).decode()
