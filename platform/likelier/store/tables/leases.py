from sqlalchemy import Column, Table, Text

from likelier.store.tables.columns import Key, counter, metadata

leases = Table(
    "leases",
    metadata,
    Column("job", Key, primary_key=True),
    Column("holder", Text),
    counter("started_at"),
    counter("held_until"),
)
