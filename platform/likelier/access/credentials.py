"""What makes a usable email address and password, and how a password is kept."""

import re
import unicodedata
from functools import cache

from werkzeug.security import check_password_hash, generate_password_hash

from likelier.access.tokens import new_token
from likelier.errors import InvalidError

MIN_PASSWORD = 10
MAX_PASSWORD = 1000
MAX_EMAIL = 254

_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")


def clean_email(text: str) -> str:
    """Likelier sends it no mail: it is the name that someone signs in with."""
    email = text.strip().lower()
    if len(email) > MAX_EMAIL or not email.isprintable() or not _EMAIL.fullmatch(email):
        raise InvalidError.at("email", "must look like name@example.com")
    return email


def hash_password(password: str) -> str:
    if len(password) < MIN_PASSWORD:
        raise InvalidError.at("password", f"must have at least {MIN_PASSWORD} characters")
    if len(password) > MAX_PASSWORD:
        raise InvalidError.at("password", f"must have at most {MAX_PASSWORD} characters")
    return generate_password_hash(_normal(password))


def password_matches(stored: str | None, password: str) -> bool:
    """Takes as long when there is no such account, so timing does not tell who has one."""
    return check_password_hash(stored or _nobodys(), _normal(password[: MAX_PASSWORD + 1]))


def _normal(password: str) -> str:
    """Keyboards differ in how they compose an accented letter."""
    return unicodedata.normalize("NFKC", password)


@cache
def _nobodys() -> str:
    return hash_password(new_token())
