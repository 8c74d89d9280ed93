"""What each role may do."""

from enum import Enum, auto
from typing import Literal, get_args

import msgspec


class May(Enum):
    READ = auto()  # experiments, results and reports
    EDIT = auto()  # create, edit and stop experiments, take a look, import
    ADMIN = auto()  # people, keys, destinations, voiding
    SEND = auto()  # unit events and assignment
    SEND_COUNTS = auto()  # `counts` and `totals`, of which one event can decide an experiment


KeyRole = Literal["admin", "read", "ingest", "public"]
PersonRole = Literal["viewer", "editor", "admin"]
KEY_ROLES: tuple[KeyRole, ...] = get_args(KeyRole)
PERSON_ROLES: tuple[PersonRole, ...] = get_args(PersonRole)

_GRANTS: dict[str, tuple[May, ...]] = {
    "admin": tuple(May),
    "editor": (May.READ, May.EDIT, May.SEND, May.SEND_COUNTS),
    "viewer": (May.READ,),
    "read": (May.READ,),
    "ingest": (May.SEND, May.SEND_COUNTS),
    "public": (May.SEND,),
}


class Caller(msgspec.Struct, frozen=True):
    """A key, or a person who has signed in."""

    name: str  # for logs of who did what; a person's is their email address
    role: str
    key_id: int | None = None
    origins: tuple[str, ...] = ()  # the only sites that may use a public key; any, if empty

    @property
    def is_person(self) -> bool:
        return self.key_id is None

    def may(self, permission: May) -> bool:
        return permission in _GRANTS[self.role]

    def allows_origin(self, origin: str | None) -> bool:
        """Only browsers name an origin, and only they could not lie about it."""
        return not self.origins or origin is None or origin in self.origins
