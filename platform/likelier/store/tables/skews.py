from sqlalchemy import BigInteger, Column, Table

from likelier.store.tables.columns import metadata

# For a batch whose client's clock was corrected: the microseconds added to each of its times.
skews = Table(
    "skews",
    metadata,
    Column("batch_id", BigInteger, primary_key=True, autoincrement=False),
    Column("skew", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)
