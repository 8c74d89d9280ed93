"""Lets one worker, of any number on any hosts, do a piece of recurring work."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import select, update

from likelier import clock
from likelier.errors import UnavailableError
from likelier.store.bulk import merge_rows
from likelier.store.database import Database
from likelier.store.tables.leases import leases

# A holder renews while it works. If it dies, another takes over once this has run out.
LEASE = 15 * clock.SECOND
_FAR_AHEAD = 4 * LEASE


@contextmanager
def claim(database: Database, job: str, every: float) -> Iterator[bool]:
    """Whether this caller is the one to run a job that is due every so many seconds."""
    holder = secrets.token_hex(8)
    if not _take(database, job, holder, int(every * clock.SECOND)):
        yield False
        return
    done = threading.Event()

    def hold_until(moment: int) -> None:
        mine = (leases.c.job == job) & (leases.c.holder == holder)
        with suppress(UnavailableError), database.write() as connection:
            connection.execute(update(leases).where(mine).values(held_until=moment))

    def renew() -> None:
        while not done.wait(LEASE / clock.SECOND / 3):
            hold_until(clock.now_micros() + LEASE)

    renewing = threading.Thread(target=renew, name=f"lease-{job}", daemon=True)
    renewing.start()
    try:
        yield True
    finally:
        done.set()
        renewing.join()
        hold_until(0)


def _take(database: Database, job: str, holder: str, every: int) -> bool:
    now = clock.now_micros()
    this = leases.c.job == job
    due = (leases.c.started_at <= now - every) & (leases.c.held_until <= now)
    # A clock that was set ahead, and then put right, must not stop the job until that time comes.
    due |= leases.c.started_at > now + _FAR_AHEAD
    with database.read() as connection:
        is_due = connection.scalar(select(due).where(this))
    if is_due is False:
        return False
    with database.write() as connection:
        if is_due is None:
            merge_rows(connection, leases, [(job,)], {})
        taken = connection.execute(
            update(leases)
            .where(this & due)
            .values(holder=holder, started_at=now, held_until=now + LEASE)
        )
    return taken.rowcount == 1
