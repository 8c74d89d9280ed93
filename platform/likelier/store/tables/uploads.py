"""Files between their upload and their import, kept here so that any host can go on with them."""

from sqlalchemy import Column, ForeignKey, Integer, LargeBinary, Table, Text

from likelier.store.tables.columns import Key, Moment, metadata

uploads = Table(
    "uploads",
    metadata,
    Column("id", Key, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("document", Text, nullable=False),
    # Set while a process works on it, which renews it. If the time passes, that process has died.
    Column("busy_until", Moment),
)

upload_pieces = Table(
    "upload_pieces",
    metadata,
    Column("upload_id", ForeignKey(uploads.c.id, ondelete="CASCADE"), primary_key=True),
    Column("file", Integer, primary_key=True),
    Column("piece", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
