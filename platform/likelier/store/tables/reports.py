"""Schedules, the reports that they made, and what alerts have said."""

from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Table, Text

from likelier.store.tables.columns import Key, Moment, Serial, metadata
from likelier.store.tables.experiments import experiments

schedules = Table(
    "schedules",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("document", Text, nullable=False),
    Column("due_at", Moment),  # none while it is paused
    # The row stays, for its reports and so that the daily schedule is provided only once.
    Column("deleted", Boolean, nullable=False),
)

reports = Table(
    "reports",
    metadata,
    Column("id", Key, primary_key=True),
    Column("created_at", Moment, nullable=False, index=True),
    Column("schedule_id", ForeignKey(schedules.c.id)),
    Column("covers_all", Boolean, nullable=False),
    Column("title", Text, nullable=False),
    Column("summary", Text, nullable=False),
    # Each as it was sent, packed.
    Column("json", Text, nullable=False),
    Column("markdown", Text, nullable=False),
    Column("html", Text, nullable=False),
    Index(None, "schedule_id", "created_at"),
)

alerts = Table(
    "alerts",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("document", Text, nullable=False),
)

# What has been said of each experiment, and when to think about it again.
alert_states = Table(
    "alert_states",
    metadata,
    Column("experiment_id", ForeignKey(experiments.c.id), primary_key=True),
    Column("looked_at", Moment, nullable=False),  # the look that it follows
    Column("hold", Double, nullable=False),  # the setting that `due_at` follows
    Column("due_at", Moment),
    Column("claims", Text, nullable=False),
)
