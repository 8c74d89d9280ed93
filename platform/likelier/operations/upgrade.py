"""What follows a migration that changes how events are counted."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import select, update

from likelier import clock
from likelier.store import Database
from likelier.store.tables.counts import counter_state
from likelier.store.tables.experiments import experiments
from likelier.store.tables.looks import results

_TELL_EVERY = 5  # seconds


def finish(database: Database, tell: Callable[[str], object]) -> None:
    """Counts the log again and takes new looks. After a kill, it goes on from where it was."""
    with database.read() as connection:
        started_at = connection.scalar(select(counter_state.c.upgrade_started_at))
    if started_at is None:
        return
    # Slow to import, and every command comes by here.
    from likelier.counting import counter
    from likelier.decisions.looks import look_at_all_due
    from likelier.reports import alerts

    verdicts = select(experiments.c.key, results.c.verdict, results.c.leader).join(results)
    with database.read() as connection:
        before = {key: _standing(*rest) for key, *rest in connection.execute(verdicts)}
    with _telling_progress(database, tell):
        counter.catch_up(database, None)
    look_at_all_due(database)
    for look in alerts.accept_silently(database, clock.from_micros(started_at)):
        if was := before.get(look.experiment):
            concerns = "".join(f" {concern.message}" for concern in look.concerns)
            now = _standing(look.verdict, look.leader)
            tell(f"With no alert: {look.experiment} was {was}, and is now {now}.{concerns}")
    with database.write() as connection:
        connection.execute(update(counter_state).values(upgrade_started_at=None))
    tell("The upgrade is complete.")


def _standing(verdict: str, leader: str | None) -> str:
    return f"{verdict} for {leader}" if leader else verdict


@contextmanager
def _telling_progress(database: Database, tell: Callable[[str], object]) -> Iterator[None]:
    from likelier.counting import lag

    done = threading.Event()

    def keep_telling() -> None:
        while not done.wait(_TELL_EVERY):
            with database.read() as connection:
                if events := lag.events_waiting(connection):
                    tell(f"Upgrading: filing events by person, up to {events:,} to go")
                else:
                    exposures = lag.exposures_to_recount(connection)
                    tell(f"Upgrading: counting, {exposures:,} exposures to go")

    tell("Upgrading: counting the log again")
    telling = threading.Thread(target=keep_telling, daemon=True)
    telling.start()
    try:
        yield
    finally:
        done.set()
        telling.join()
