from sqlalchemy import event


def on_statement(database, listener):
    """Calls the listener before each statement, whether it reads or writes."""
    for engine in {database.dialect.engine, database.dialect.writer}:
        event.listen(engine, "before_cursor_execute", listener)
