"""Tables, connections and transactions. Nothing outside this package knows a SQL dialect."""

from likelier.store.database import Database

__all__ = ["Database"]
