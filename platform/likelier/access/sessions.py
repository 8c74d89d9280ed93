"""Sessions live in SQL, so signing out, a new role or a removal holds on every host at once."""

from datetime import timedelta

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from likelier import clock
from likelier.access.roles import Caller
from likelier.access.tokens import digest, new_token
from likelier.store import Database
from likelier.store.bulk import merge_rows
from likelier.store.tables.access import people, sessions, signing_secrets

LIFETIME = timedelta(days=30)

_PERSON = (
    select(people.c.email, people.c.role)
    .join_from(sessions, people)
    .where(sessions.c.digest == bindparam("digest"), sessions.c.expires_at > bindparam("now"))
)


def start_session(database: Database, email: str) -> str:
    token, now = new_token(), clock.now()
    with database.write() as connection:
        connection.execute(delete(sessions).where(sessions.c.expires_at <= now))
        connection.execute(
            insert(sessions).values(digest=digest(token), email=email, expires_at=now + LIFETIME)
        )
    return token


def identify_session(database: Database, token: str) -> Caller | None:
    with database.read() as connection:
        person = connection.execute(_PERSON, {"digest": digest(token), "now": clock.now()}).first()
    return Caller(person.email, person.role) if person else None


def end_session(database: Database, token: str) -> None:
    with database.write() as connection:
        connection.execute(delete(sessions).where(sessions.c.digest == digest(token)))


def end_sessions_of(connection: Connection, email: str) -> None:
    connection.execute(delete(sessions).where(sessions.c.email == email))


def cookie_secret(database: Database) -> str:
    """Signs cookies. Of several hosts that start together, the first to write it wins."""
    mine = signing_secrets.c.purpose == "cookies"
    stored = select(signing_secrets.c.secret).where(mine)
    with database.read() as connection:
        if secret := connection.scalar(stored):
            return str(secret)
    with database.write() as connection:
        merge_rows(connection, signing_secrets, [("cookies",)], {})
        unset = mine & signing_secrets.c.secret.is_(None)
        connection.execute(update(signing_secrets).where(unset).values(secret=new_token()))
        return str(connection.scalar(stored))
