from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Table, Text

from likelier.store.tables.columns import Moment, metadata
from likelier.store.tables.experiments import experiments

# The latest look at each experiment.
results = Table(
    "results",
    metadata,
    Column("experiment_id", ForeignKey(experiments.c.id), primary_key=True),
    Column("version", BigInteger, nullable=False),  # of the counts that it saw
    Column("computed_at", Moment, nullable=False),
    Column("due_at", Moment),  # when the clock alone may change the answer
    Column("number", BigInteger, nullable=False),  # its place in the history
    Column("verdict", Text, nullable=False, index=True),
    Column("leader", Text),
    Column("verdict_since", Moment, nullable=False),  # of this verdict with this leader
    Column("peeks", Text, nullable=False),
    Column("point", Text, nullable=False),
    Column("document", Text, nullable=False),
)

# Earlier looks, thinned as they grow.
looks = Table(
    "looks",
    metadata,
    Column("experiment_id", ForeignKey(experiments.c.id), primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("changed", Boolean, nullable=False),  # the verdict did, so the row is never thinned out
    Column("point", Text, nullable=False),
)
