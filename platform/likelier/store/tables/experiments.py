from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Integer, Table, Text

from likelier.store.tables.columns import Key, Moment, Serial, metadata

experiments = Table(
    "experiments",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("key", Key, nullable=False, unique=True),
    # Rises across all experiments with each edit, so a cache asks only for what is newer.
    Column("revision", BigInteger, nullable=False, unique=True),
    Column("document", Text, nullable=False),
    # Copies of the document's fields, for lists to filter by.
    Column("status", Text, nullable=False),
    Column("ends_at", Moment),
    Column("archived", Boolean, nullable=False),
    Column("searchable", Text, nullable=False),
)

# Copies of the document's fields again, as the counting rule reads them.
counted_periods = Table(
    "counted_periods",
    metadata,
    Column("experiment_id", Integer, primary_key=True, autoincrement=False),
    Column("starts", BigInteger, nullable=False),
    Column("ends", BigInteger, nullable=False),
    Column("isolated", Boolean, nullable=False),  # follows no alias, and shares no conversion
)

counted_variants = Table(
    "counted_variants",
    metadata,
    Column("experiment_id", Integer, primary_key=True),
    Column("variant", Key, primary_key=True),
    sqlite_with_rowid=False,
)

counted_metrics = Table(
    "counted_metrics",
    metadata,
    Column("experiment_id", Integer, primary_key=True),
    Column("metric", Key, primary_key=True),
    Column("window", BigInteger),
    sqlite_with_rowid=False,
)

# Who changed what.
changes = Table(
    "changes",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("experiment_id", ForeignKey(experiments.c.id), nullable=False, index=True),
    Column("at", Moment, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("fields", Text, nullable=False),
    Column("note", Text, nullable=False),
)

# The results document that was in front of whoever stopped the experiment. Written once.
looks_at_stop = Table(
    "looks_at_stop",
    metadata,
    Column("experiment_id", ForeignKey(experiments.c.id), primary_key=True),
    Column("document", Text, nullable=False),
)
