"""Where messages go, and each message on its way there."""

from sqlalchemy import Boolean, Column, ForeignKey, Index, Table, Text

from likelier.store.tables.columns import Key, Moment, Serial, counter, metadata

destinations = Table(
    "destinations",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("name", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("service", Text, nullable=False),
    Column("reports", Boolean, nullable=False),
    Column("alerts", Boolean, nullable=False),
    Column("flags", Boolean, nullable=False),
    Column("enabled", Boolean, nullable=False),
    Column("error", Text),  # why the latest attempt failed, if it did
    # Secret, both. They are read only to send.
    Column("url", Text, nullable=False),
    Column("secret", Text),
    sqlite_autoincrement=True,  # schedules and alerts remember ids, so none is used twice
)

outbox = Table(
    "outbox",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("id", Key, nullable=False, unique=True),  # the same at every attempt
    Column("destination_id", ForeignKey(destinations.c.id, ondelete="CASCADE"), nullable=False),
    Column("type", Text, nullable=False),
    Column("subject", Text, nullable=False),
    # Messages on one topic reach a destination in order: a retraction never overtakes its alert.
    Column("topic", Key, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("status", Text, nullable=False),
    counter("attempts"),
    Column("next_attempt_at", Moment, index=True),  # set just while it is pending
    Column("finished_at", Moment, index=True),
    Column("error", Text),
    Column("reached", Text, nullable=False),  # the mail recipients who already have it
    Column("content", Text),  # packed, and dropped once it is sent
    Index(None, "topic", "destination_id"),
)
