"""What follows a migration that changes how events are counted."""

from collections.abc import Callable
from itertools import count

from sqlalchemy import select, update

from likelier import clock
from likelier.store import Database
from likelier.store.tables.counts import counter_state


def finish(database: Database, tell: Callable[[str], object]) -> None:
    """Counts the log again and takes new looks. After a kill, it goes on from where it was."""
    with database.read() as connection:
        started_at = connection.scalar(select(counter_state.c.upgrade_started_at))
    if started_at is None:
        return
    # Slow to import, and every command comes by here.
    from likelier.counting import counter, lag
    from likelier.decisions.looks import look_at_all_due
    from likelier.reports import alerts

    rounds = count(1)

    def tell_progress() -> None:
        with database.read() as connection:
            events = lag.events_waiting(connection)
        stage = (
            f"filing events by person, {events:,} to go"
            if events
            else f"counting, round {next(rounds)}"
        )
        tell(f"Upgrading: {stage}")

    counter.catch_up(database, None, on_round=tell_progress)
    look_at_all_due(database)
    for look in alerts.accept_silently(database, clock.from_micros(started_at)):
        concerns = "".join(f" {concern.message}" for concern in look.concerns)
        tell(f"With no alert: the verdict of {look.experiment} is now {look.verdict}.{concerns}")
    with database.write() as connection:
        connection.execute(update(counter_state).values(upgrade_started_at=None))
    tell("The upgrade is complete.")
