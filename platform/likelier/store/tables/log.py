"""The event log, from which every count can be rebuilt. Times are microseconds since 1970.

These tables have no foreign keys: each would cost a lookup for every event.
"""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, Table, Text, func, select, text

from likelier.store.tables.columns import Key, Moment, Serial, counter, metadata


def _index_where(name: str, condition: str, *columns: str) -> Index:
    return Index(name, *columns, sqlite_where=text(condition), postgresql_where=text(condition))


# One request or one import.
batches = Table(
    "batches",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("received_at", Moment, nullable=False),
    Column("source", Text, nullable=False),
    Column("sender", Text, nullable=False),
    counter("accepted"),
    counter("duplicates"),
    Column("voided_at", Moment),
    Column("voided_by", Text),
    counter("void_below"),  # events before this position no longer count
    # An import is written, and voided, in many transactions. Meanwhile `busy_until` is set and
    # no look is taken at its experiment. If that time passes, its writer has died.
    Column("experiment_id", Integer),
    Column("fingerprint", Text),
    Column("busy_until", Moment),
    _index_where("ix_batches_of_imports", "experiment_id IS NOT NULL", "experiment_id"),
    _index_where("ix_batches_busy", "busy_until IS NOT NULL", "busy_until"),
)

# Append-only.
events = Table(
    "events",
    metadata,
    Column("batch_id", BigInteger, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("type", Text, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("experiment_id", Integer),
    Column("variant", Key),
    Column("metric", Key),
    Column("unit", Key),
    Column("alias", Key),
    Column("successes", BigInteger),
    Column("failures", BigInteger),
    Column("junk", Boolean, nullable=False),  # as judged on arrival
    Column("client_id", Key),
    Column("details", Text),  # JSON: attributes, value, text and user_agent
    _index_where("ix_events_experiment", "experiment_id IS NOT NULL", "experiment_id"),
    _index_where(
        "ix_events_totals", "type = 'totals'", "experiment_id", "metric", "variant", "time"
    ),
    sqlite_with_rowid=False,
)

# Apart from the log, so that only events with an id pay for an index on random keys.
event_ids = Table(
    "event_ids",
    metadata,
    Column("id", Key, primary_key=True),
    # Of the content as sent. 0 where the id alone decides; null if unknown, as after an export.
    Column("digest", BigInteger),
    sqlite_with_rowid=False,
)

# A person's ruling on whether an event is junk. It overrides the judgement made on arrival.
rulings = Table(
    "rulings",
    metadata,
    Column("batch_id", BigInteger, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("junk", Boolean, nullable=False),
    Column("at", Moment, nullable=False),
    Column("actor", Text, nullable=False),
    sqlite_with_rowid=False,
)

# The latest refused events, so that someone can see why their tracking is not working.
refusals = Table(
    "refusals",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("at", Moment, nullable=False),
    Column("source", Text, nullable=False),
    Column("sender", Text, nullable=False),
    Column("position", Integer),
    Column("field", Text, nullable=False),
    Column("message", Text, nullable=False),
)

_ruled = (rulings.c.batch_id == events.c.batch_id) & (rulings.c.position == events.c.position)
_void_below = select(batches.c.void_below).where(batches.c.id == events.c.batch_id)

# The log as it stands: without voided events, and with rulings applied.
live_events = (
    select(
        *(
            func.coalesce(rulings.c.junk, column).label("junk") if column.name == "junk" else column
            for column in events.columns
        )
    )
    .select_from(events.outerjoin(rulings, _ruled))
    .where(events.c.position >= _void_below.scalar_subquery())
    .subquery("live_events")
)
