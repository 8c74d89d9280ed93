"""Alembic's entry point. likelier.store.migrate brings the connection, already locked."""

from typing import Literal

from alembic import context
from alembic.autogenerate.api import AutogenContext

from likelier.store.tables import all_tables
from likelier.store.tables.columns import Moment


def render_item(kind: str, item: object, _context: AutogenContext) -> str | Literal[False]:
    """A migration names plain SQL types, so that it still runs when ours have changed."""
    return "sa.BigInteger()" if kind == "type" and isinstance(item, Moment) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=all_tables(),
    render_as_batch=True,  # SQLite changes a column by rebuilding its table
    render_item=render_item,
)
context.run_migrations()
