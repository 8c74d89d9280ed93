"""Limits how fast passwords can be guessed, across all workers and hosts.

A browser in which someone has signed in before has an allowance of its own, so a stranger who
uses up the others cannot lock them out.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import delete, select, update

from likelier import clock
from likelier.access.tokens import digest
from likelier.errors import LikelierError
from likelier.store import Database
from likelier.store.bulk import merge_rows
from likelier.store.tables.access import password_tries as tries

WINDOW = 15 * 60 * clock.SECOND
PER_VISITOR = 5  # wrong passwords for one account, from one address or known browser
PER_ADDRESS = 30
PER_ACCOUNT = 50


class Visitor(NamedTuple):
    address: str
    browser: str | None = None  # given only if this account has signed in there before


class ThrottledError(LikelierError):
    def __init__(self, seconds: float) -> None:
        minutes = math.ceil(seconds / 60)
        wait = "a minute" if minutes <= 1 else f"{minutes} minutes"
        super().__init__(f"Too many wrong passwords. Try again in {wait}.")


@contextmanager
def throttled(database: Database, email: str, visitor: Visitor) -> Iterator[None]:
    """Counts a try before the block, so guesses sent together all count. Success takes it back."""
    limits = _limits(email, visitor)
    mine = tries.c.bucket.in_(limits)
    now = clock.now_micros()
    with database.write() as connection:
        lapsed = select(tries.c.bucket).where(tries.c.until <= now)
        connection.execute(
            delete(tries).where(tries.c.bucket.in_(lapsed.with_for_update(skip_locked=True)))
        )
    with database.write() as connection:
        merge_rows(connection, tries, [(bucket, 1) for bucket in sorted(limits)], {"tries": "add"})
        connection.execute(update(tries).where(mine, tries.c.until == 0).values(until=now + WINDOW))
        rows = connection.execute(select(tries).where(mine))
        if waits := [row.until - now for row in rows if row.tries > limits[row.bucket]]:
            # This rolls the count back: being refused does not prolong the wait.
            raise ThrottledError(max(waits) / clock.SECOND)
    yield
    with database.write() as connection:
        for bucket in sorted(limits):
            left = 0 if limits[bucket] == PER_VISITOR else tries.c.tries - 1
            connection.execute(update(tries).where(tries.c.bucket == bucket).values(tries=left))


def _limits(email: str, visitor: Visitor) -> dict[str, int]:
    limits = (
        {f"browser {visitor.browser}": PER_VISITOR}
        if visitor.browser
        else {
            f"visitor {visitor.address} {email}": PER_VISITOR,
            f"address {visitor.address}": PER_ADDRESS,
            f"account {email}": PER_ACCOUNT,
        }
    )
    # Digests, since people do type their password where the email address belongs.
    return {digest(bucket): limit for bucket, limit in limits.items()}
