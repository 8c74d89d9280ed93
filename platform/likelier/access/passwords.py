"""Checking, changing and resetting a person's password."""

from sqlalchemy import Connection, select, update

from likelier.access import links
from likelier.access.credentials import clean_email, hash_password, password_matches
from likelier.access.links import Purpose
from likelier.access.sessions import end_sessions_of
from likelier.access.throttle import Visitor, throttled
from likelier.errors import InvalidError
from likelier.store import Database
from likelier.store.tables.access import people


def check_password(
    database: Database, email: str, password: str, visitor: Visitor, field: str = "password"
) -> str:
    """Returns the address as stored. An unknown address gets the same answer as a wrong guess."""
    email = clean_email(email)
    with throttled(database, email, visitor):
        with database.read() as connection:
            stored = connection.scalar(select(people.c.password).where(people.c.email == email))
        if not password_matches(stored, password):
            raise InvalidError.at(field, "does not match that email address")
    return email


def change_password(
    database: Database, email: str, current: str, password: str, visitor: Visitor
) -> None:
    email = check_password(database, email, current, visitor, field="current")
    hashed = hash_password(password)
    with database.write() as connection:
        _replace(connection, email, hashed)


def reset_password(database: Database, token: str, password: str) -> str:
    links.find(database, Purpose.RESET, token)
    hashed = hash_password(password)
    with database.write() as connection:
        email = links.use(connection, Purpose.RESET, token).email
        _replace(connection, email, hashed)
    return email


def use_entry_link(database: Database, token: str) -> str:
    """Stands in for the password, once."""
    with database.write() as connection:
        return links.use(connection, Purpose.ENTER, token).email


def _replace(connection: Connection, email: str, hashed: str) -> None:
    """Whoever knew the old password is signed out."""
    connection.execute(update(people).where(people.c.email == email).values(password=hashed))
    end_sessions_of(connection, email)
    links.withdraw_to(connection, email)
