"""Conversions with a text, as a reviewer sees them: with no variant, unit or experiment."""

from collections.abc import Collection
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta
from sqlalchemy import Connection, func, select, true

from likelier import clock
from likelier.junk import filters
from likelier.junk.bayes import Judgement
from likelier.junk.screen import text_in
from likelier.store import Database
from likelier.store.bulk import among
from likelier.store.tables.log import batches, events, rulings
from likelier.store.tables.spam import messages, spam_filters
from likelier.validation import Name


class Query(msgspec.Struct, frozen=True):
    metric: Name
    held: bool = True
    limit: Annotated[int, Meta(ge=1, le=200)] = 50
    offset: Annotated[int, Meta(ge=0, le=10**9)] = 0


class Message(msgspec.Struct, frozen=True):
    batch: str
    position: int
    time: datetime
    text: str
    held: bool
    ruled_by: str | None  # who marked or released it
    on_arrival: Judgement | None  # None if the metric had no filter then
    now: Judgement | None  # what the filter would make of it today; this changes no count


_decode_judgement = msgspec.json.Decoder(Judgement | None).decode

_LIVE = (
    select(messages)
    .join(batches, batches.c.id == messages.c.batch_id)
    .where(batches.c.voided_at.is_(None), batches.c.busy_until.is_(None))
)


def list_messages(database: Database, query: Query) -> list[Message]:
    """The latest to arrive first."""
    page = (
        _LIVE.where(messages.c.metric == query.metric, messages.c.held == query.held)
        .order_by(messages.c.batch_id.desc(), messages.c.position.desc())
        .limit(query.limit)
        .offset(query.offset)
        .subquery()
    )
    logged, ruled = (
        (table.c.batch_id == page.c.batch_id) & (table.c.position == page.c.position)
        for table in (events, rulings)
    )
    in_full = (
        select(page, events.c.time, events.c.details, rulings.c.actor)
        .select_from(page.join(events, logged).outerjoin(rulings, ruled))
        .order_by(page.c.batch_id.desc(), page.c.position.desc())
    )
    with database.read() as connection:
        rows = connection.execute(in_full).all()
        texts = [text_in(row.details) for row in rows]
        ready = filters.find_ready(connection, [query.metric])
        today = filters.judge(connection, ready[0], texts) if ready else [None] * len(rows)
    return [
        Message(
            str(row.batch_id),
            row.position,
            clock.from_micros(row.time),
            text,
            row.held,
            row.actor,
            _decode_judgement(row.judgement or "null"),
            now,
        )
        for row, text, now in zip(rows, texts, today, strict=True)
    ]


def held_by_metric(database: Database, metrics: Collection[str]) -> dict[str, int]:
    """How many are held, for each metric with a filter and each of these with any texts."""
    with database.read() as connection:
        found = {*connection.scalars(select(spam_filters.c.metric))}
        found.update(_with_messages(connection, metrics))
        held = _LIVE.with_only_columns(messages.c.metric, func.count()).where(
            among(messages.c.metric, found), messages.c.held == true()
        )
        counted = dict(connection.execute(held.group_by(messages.c.metric)).all())
    return {metric: counted.get(metric, 0) for metric in sorted(found)}


def _with_messages(connection: Connection, metrics: Collection[str]) -> list[str]:
    """Hops along the index from one metric to the next, where DISTINCT would read all of it."""
    found, following = [], select(func.min(messages.c.metric))
    reached = ""
    for metric in sorted(metrics):
        if metric > reached:
            if (first := connection.scalar(following.where(messages.c.metric >= metric))) is None:
                break
            reached = first
        if metric == reached:
            found.append(metric)
    return found
