"""The people who can sign in: how they join, what their role is, and how they leave."""

from datetime import datetime

import msgspec
from sqlalchemy import Connection, delete, exc, insert, select, update

from likelier import clock
from likelier.access import links
from likelier.access.credentials import clean_email, hash_password
from likelier.access.links import Purpose
from likelier.access.roles import PERSON_ROLES
from likelier.errors import ConflictError, InvalidError, NotFoundError
from likelier.store import Database
from likelier.store.tables.access import people


class Person(msgspec.Struct, frozen=True):
    email: str
    role: str
    created_at: datetime


def list_people(database: Database) -> list[Person]:
    query = select(people.c.email, people.c.role, people.c.created_at).order_by(people.c.email)
    with database.read() as connection:
        return [Person(*row) for row in connection.execute(query)]


def has_admin(database: Database) -> bool:
    with database.read() as connection:
        return bool(connection.scalar(select(people.c.email).where(people.c.role == "admin")))


def create_person(database: Database, email: str, password: str, role: str = "admin") -> None:
    email, role, hashed = clean_email(email), _role(role), hash_password(password)
    with database.write() as connection:
        _add(connection, email, role, hashed)


def setup_link_token(database: Database) -> str | None:
    """For `/setup/<token>`, until there is an admin. Earlier ones go on working until then too."""
    if has_admin(database):
        return None
    with database.write() as connection:
        return links.issue(connection, Purpose.SETUP)


def set_up(database: Database, token: str, email: str, password: str) -> str:
    """Creates the first admin, and returns their address as stored."""
    links.find(database, Purpose.SETUP, token)
    if has_admin(database):
        raise NotFoundError("Likelier already has an admin. Sign in, or ask for an invitation.")
    email, hashed = clean_email(email), hash_password(password)
    with database.write() as connection:
        links.use(connection, Purpose.SETUP, token)
        _add(connection, email, "admin", hashed)
    return email


def invite(database: Database, email: str, role: str, issuer: str = "") -> str:
    """Returns the token for `/invite/<token>`."""
    email, role = clean_email(email), _role(role)
    with database.write() as connection:
        if _exists(connection, email):
            raise InvalidError.at("email", "already has an account")
        return links.issue(connection, Purpose.INVITE, email, role, issuer)


def accept_invitation(database: Database, token: str, password: str) -> str:
    links.find(database, Purpose.INVITE, token)
    hashed = hash_password(password)
    with database.write() as connection:
        invited = links.use(connection, Purpose.INVITE, token)
        _add(connection, invited.email, invited.role, hashed)
    return invited.email


def withdraw_invitation(database: Database, email: str) -> None:
    with database.write() as connection:
        links.withdraw_to(connection, clean_email(email))


def link_token(database: Database, purpose: Purpose, email: str, issuer: str = "") -> str:
    """For someone with an account: `/reset/<token>` or `/enter/<token>`."""
    with database.write() as connection:
        return links.issue(connection, purpose, _existing(connection, email), issuer=issuer)


def change_role(database: Database, email: str, role: str) -> None:
    role = _role(role)
    with database.write() as connection:
        email = _existing(connection, email)
        if role != "admin":
            _step_down(connection, email)
        connection.execute(update(people).where(people.c.email == email).values(role=role))


def remove_person(database: Database, email: str) -> None:
    """Whether they have joined, or are only invited."""
    email = clean_email(email)
    with database.write() as connection:
        if not links.withdraw_to(connection, email):
            _existing(connection, email)
        _step_down(connection, email)
        connection.execute(delete(people).where(people.c.email == email))


def _add(connection: Connection, email: str, role: str, hashed: str) -> None:
    try:
        connection.execute(
            insert(people).values(email=email, role=role, password=hashed, created_at=clock.now())
        )
    except exc.IntegrityError:
        raise InvalidError.at("email", "already has an account") from None
    links.withdraw_to(connection, email)
    if role == "admin":
        links.withdraw_setup(connection)


def _step_down(connection: Connection, email: str) -> None:
    # Locked, or two admins could each remove the other.
    admins = select(people.c.email).where(people.c.role == "admin").order_by(people.c.email)
    if connection.scalars(admins.with_for_update()).all() == [email]:
        raise ConflictError(f"{email} is the only admin. Make someone else an admin first.")
    # A link that they made would be a way back in.
    links.withdraw_from(connection, email)


def _exists(connection: Connection, email: str) -> bool:
    return bool(connection.scalar(select(people.c.email).where(people.c.email == email)))


def _existing(connection: Connection, email: str) -> str:
    email = clean_email(email)
    if not _exists(connection, email):
        raise NotFoundError(f"Nobody signs in as {email}")
    return email


def _role(role: str) -> str:
    if role not in PERSON_ROLES:
        raise InvalidError.at("role", f"must be one of {', '.join(PERSON_ROLES)}")
    return role
