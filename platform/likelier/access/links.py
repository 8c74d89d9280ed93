"""One-time links. Whoever holds one has been vouched for by an admin, or by the server's owner."""

from datetime import datetime, timedelta
from enum import StrEnum

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, insert, select

from likelier import clock
from likelier.access.tokens import digest, new_token
from likelier.errors import NotFoundError
from likelier.store import Database
from likelier.store.tables.access import links


class Purpose(StrEnum):
    """Each is also the first part of the link's path."""

    SETUP = "setup"  # become the first admin
    INVITE = "invite"
    RESET = "reset"  # choose a new password
    ENTER = "enter"  # sign in without one


class Link(msgspec.Struct, frozen=True):
    email: str
    role: str
    expires_at: datetime


_WEEK, _DAY = timedelta(days=7), timedelta(days=1)
LIFETIMES = {Purpose.SETUP: _WEEK, Purpose.INVITE: _WEEK, Purpose.RESET: _DAY, Purpose.ENTER: _DAY}

_LINK = (links.c.email, links.c.role, links.c.expires_at)
_DEAD = "This link has been used, withdrawn or has expired. Sign in, or ask for a new link."


def issue(
    connection: Connection, purpose: Purpose, email: str = "", role: str = "", issuer: str = ""
) -> str:
    """Returns the token. It replaces any earlier link for that person."""
    token, now = new_token(), clock.now()
    connection.execute(delete(links).where(links.c.expires_at <= now))
    if email:
        withdraw_to(connection, email)
    connection.execute(
        insert(links).values(
            digest=digest(token),
            purpose=purpose,
            email=email,
            role=role,
            issuer=issuer,
            expires_at=now + LIFETIMES[purpose],
        )
    )
    return token


def url(root: str, purpose: Purpose, token: str) -> str:
    return f"{root.rstrip('/')}/{purpose}/{token}"


def find(database: Database, purpose: Purpose, token: str) -> Link:
    """Uses nothing up, since chat programs open links to preview them."""
    with database.read() as connection:
        row = connection.execute(select(*_LINK).where(_is(purpose, token))).first()
    if row is None:
        raise NotFoundError(_DEAD)
    return Link(*row)


def use(connection: Connection, purpose: Purpose, token: str) -> Link:
    # Set-up links go all together, so two people who each hold one cannot both be first.
    spent = _live(purpose) if purpose is Purpose.SETUP else _is(purpose, token)
    for row in connection.execute(delete(links).where(spent).returning(links)).all():
        if row.digest == digest(token):
            return Link(row.email, row.role, row.expires_at)
    raise NotFoundError(_DEAD)


def invitations(database: Database) -> list[Link]:
    query = select(*_LINK).where(_live(Purpose.INVITE)).order_by(links.c.email)
    with database.read() as connection:
        return [Link(*row) for row in connection.execute(query)]


def withdraw_to(connection: Connection, email: str) -> bool:
    """Whether there was one."""
    return bool(connection.execute(delete(links).where(links.c.email == email)).rowcount)


def withdraw_from(connection: Connection, issuer: str) -> None:
    connection.execute(delete(links).where(links.c.issuer == issuer))


def withdraw_setup(connection: Connection) -> None:
    connection.execute(delete(links).where(links.c.purpose == Purpose.SETUP))


def _live(purpose: Purpose) -> ColumnElement[bool]:
    return (links.c.purpose == purpose) & (links.c.expires_at > clock.now())


def _is(purpose: Purpose, token: str) -> ColumnElement[bool]:
    return _live(purpose) & (links.c.digest == digest(token))
