"""Keys, with which programs identify themselves."""

import re
import threading
import time
from collections.abc import Iterable
from datetime import datetime

import msgspec
from sqlalchemy import bindparam, func, insert, select, update

from likelier import clock
from likelier.access.roles import Caller, KeyRole
from likelier.access.tokens import digest, new_token
from likelier.errors import InvalidError, NotFoundError
from likelier.store import Database
from likelier.store.tables.access import keys
from likelier.validation import Line, convert

TRUSTED_FOR = 1.0  # seconds that a worker believes a key without asking the database again
MAX_ORIGINS = 100

_HINT = 6  # characters of the random part that stay readable
_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]{0,30}://([a-z0-9_.-]{1,253}|\[[0-9a-f:]+\])(:[0-9]{1,5})?")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_LIVE_KEY = select(keys).where(keys.c.digest == bindparam("digest"), keys.c.revoked_at.is_(None))


class Key(msgspec.Struct, frozen=True):
    id: int
    hint: str
    name: str
    role: str
    origins: list[str]
    created_at: datetime
    revoked_at: datetime | None


class _NewKey(msgspec.Struct):
    role: KeyRole
    name: Line


def create_key(database: Database, role: str, name: str = "", origins: Iterable[str] = ()) -> str:
    """Returns the secret, which cannot be shown again."""
    new = convert({"role": role, "name": name.strip()}, _NewKey)
    allowed = sorted({_origin(origin) for origin in origins})
    if allowed and new.role != "public":
        raise InvalidError.at("origins", "can be given only for a public key")
    if len(allowed) > MAX_ORIGINS:
        raise InvalidError.at("origins", f"must be at most {MAX_ORIGINS}")
    prefix = f"lk_{new.role}_"
    secret = prefix + new_token()
    with database.write() as connection:
        connection.execute(
            insert(keys).values(
                digest=digest(secret),
                hint=secret[: len(prefix) + _HINT],
                name=new.name,
                role=new.role,
                origins=" ".join(allowed),
                created_at=clock.now(),
            )
        )
    return secret


def list_keys(database: Database) -> list[Key]:
    """Those that work first, and the newest first."""
    query = select(keys).order_by(keys.c.revoked_at.is_not(None), keys.c.id.desc())
    with database.read() as connection:
        return [
            Key(k.id, k.hint, k.name, k.role, k.origins.split(), k.created_at, k.revoked_at)
            for k in connection.execute(query)
        ]


def number_of(database: Database, key: str) -> int:
    """Takes a key's number, or the key itself, as found where it leaked."""
    if key.isascii() and key.isdigit() and len(key) < 19:
        return int(key)
    with database.read() as connection:
        number: int | None = connection.scalar(
            select(keys.c.id).where(keys.c.digest == digest(key))
        )
    if number is None:
        raise NotFoundError("There is no such key. Give all of it, or its number in the list.")
    return number


def revoke_key(database: Database, key_id: int) -> None:
    if key_id not in {key.id for key in list_keys(database)}:
        raise NotFoundError(f"There is no key number {key_id}")
    first_time = func.coalesce(keys.c.revoked_at, clock.now_micros())
    with database.write() as connection:
        connection.execute(update(keys).where(keys.c.id == key_id).values(revoked_at=first_time))


class KeyCache:
    """Spares each request a query. Only good keys are kept, so a new one works at once."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._trusted: dict[str, tuple[float, Caller]] = {}
        self._renewing = threading.Lock()

    def identify(self, secret: str) -> Caller | None:
        until, caller = self._trusted.get(secret, (0.0, None))
        left = until - time.monotonic()
        if left <= 0:
            return self._look_up(secret)
        # One request renews it early, or all that come as it runs out would ask at once.
        if left > TRUSTED_FOR / 4 or not self._renewing.acquire(blocking=False):
            return caller
        try:
            return self._look_up(secret)
        finally:
            self._renewing.release()

    def _look_up(self, secret: str) -> Caller | None:
        now = time.monotonic()
        with self._database.read() as connection:
            key = connection.execute(_LIVE_KEY, {"digest": digest(secret)}).first()
        if key is None:
            self._trusted.pop(secret, None)
            return None
        name = f"{key.name} (key)" if key.name else key.hint
        caller = Caller(name, key.role, key.id, tuple(key.origins.split()))
        self._trusted[secret] = (now + TRUSTED_FOR, caller)
        return caller


def _origin(text: str) -> str:
    """As a browser would write it in its Origin header."""
    origin = text.strip().lower().removesuffix("/")
    if not _ORIGIN.fullmatch(origin):
        message = f"must each look like https://www.example.com, unlike {text[:100]!r}"
        raise InvalidError.at("origins", message)
    return origin.removesuffix(_DEFAULT_PORTS.get(origin.partition(":")[0], ""))
