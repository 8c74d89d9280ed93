"""What is derived from the event log, in the same transaction that appends to it."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Computed,
    Double,
    Integer,
    SmallInteger,
    Table,
    text,
)

from likelier.store.tables.columns import Key, counter, metadata

# What is known of each unit, stored together. The only index on random keys that every unit
# event pays for.
unit_facts = Table(
    "unit_facts",
    metadata,
    Column("unit", Key, primary_key=True),
    # An exposure or link that an earlier one makes redundant, or a conversion of a unit that has
    # very many. Counting skips these where it can, so a long history costs it no more.
    Column("repeat", Boolean, primary_key=True),
    Column("batch_id", BigInteger, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("kind", SmallInteger, nullable=False),
    Column("experiment_id", Integer),
    Column("name", Key, nullable=False),  # the variant, the metric or the linked id
    Column("time", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# Units whose conversion window is still open are in here too. A look holds them back.
beta_states = Table(
    "beta_states",
    metadata,
    Column("experiment_id", Integer, primary_key=True),
    Column("metric", Key, primary_key=True),
    Column("variant", Key, primary_key=True),
    counter("successes"),
    counter("failures"),
    counter("junk"),
    Column("prior_alpha", Double, nullable=False, server_default=text("1")),
    Column("prior_beta", Double, nullable=False, server_default=text("1")),
    Column("alpha", Double, Computed("prior_alpha + successes", persisted=True)),
    Column("beta", Double, Computed("prior_beta + failures", persisted=True)),
    sqlite_with_rowid=False,
)

# The same counts by time of exposure: by day and hour and, for a metric with a conversion
# window, by minute and second too. `span` and `start` are in seconds.
timed_counts = Table(
    "timed_counts",
    metadata,
    Column("experiment_id", Integer, primary_key=True),
    Column("metric", Key, primary_key=True),
    Column("span", Integer, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("variant", Key, primary_key=True),
    counter("successes"),
    counter("failures"),
    sqlite_with_rowid=False,
)

progress = Table(
    "progress",
    metadata,
    Column("experiment_id", Integer, primary_key=True, autoincrement=False),
    counter("version"),  # rises whenever a look could come out differently
    counter("latest_time"),  # no event that was counted is timed after this
    counter("recount"),  # the version at which a recount was asked for, or 0 once it is done
    counter("replacing"),  # 1 while an import replaces data of another kind
    counter("counts_events"),
    counter("totals_events"),
    counter("unit_events"),
    counter("conflicted"),
    counter("reassigned"),
    counter("junk"),
    counter("before_exposure"),
    counter("outside_period"),
    # Stops two hosts that each take the first event, of different kinds, at the same moment.
    CheckConstraint("counts_events < 1 OR totals_events < 1 OR replacing > 0", name="one_kind"),
    CheckConstraint(
        "counts_events + totals_events < 1 OR unit_events < 1 OR replacing > 0", name="not_both"
    ),
)
