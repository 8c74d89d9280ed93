"""Who may come in. Of keys, links and sessions only digests are kept: a copy opens no door."""

from sqlalchemy import Column, ForeignKey, Table, Text

from likelier.store.tables.columns import Key, Moment, Serial, counter, metadata

keys = Table(
    "keys",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("digest", Key, nullable=False, unique=True),
    Column("hint", Text, nullable=False),  # how the key begins, so that people can tell it apart
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("origins", Text, nullable=False),  # separated by spaces
    Column("created_at", Moment, nullable=False),
    Column("revoked_at", Moment),
)

people = Table(
    "people",
    metadata,
    Column("email", Key, primary_key=True),
    Column("role", Text, nullable=False),
    Column("password", Text, nullable=False),  # salted scrypt
    Column("created_at", Moment, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Key, primary_key=True),
    Column("email", ForeignKey(people.c.email, ondelete="CASCADE"), nullable=False, index=True),
    Column("expires_at", Moment, nullable=False),
)

# Each works once.
links = Table(
    "links",
    metadata,
    Column("digest", Key, primary_key=True),
    Column("purpose", Text, nullable=False),
    Column("email", Key, nullable=False),
    Column("role", Text, nullable=False),
    Column("issuer", Key, nullable=False),
    Column("expires_at", Moment, nullable=False),
)

password_tries = Table(
    "password_tries",
    metadata,
    Column("bucket", Key, primary_key=True),
    counter("tries"),
    counter("until"),
)

# Made on the first start and shared by all hosts.
signing_secrets = Table(
    "signing_secrets",
    metadata,
    Column("purpose", Key, primary_key=True),
    Column("secret", Text),
)
