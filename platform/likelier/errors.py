"""The ways in which Likelier says no. Each message is written for the person who will read it."""

from collections.abc import Sequence

import msgspec


class Problem(msgspec.Struct, frozen=True, omit_defaults=True):
    field: str
    message: str
    index: int | None = None  # which event of the request

    def __str__(self) -> str:
        place = [] if self.index is None else [f"event {self.index}"]
        return ": ".join(part for part in (*place, self.field, self.message) if part)


class LikelierError(Exception):
    """An expected failure: a problem document over HTTP, one line on the command line."""


class MalformedError(LikelierError):
    """The input cannot be read at all."""


class InvalidError(LikelierError):
    """The input was read, and these fields are wrong."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = list(problems)
        more = f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""
        super().__init__(f"{problems[0]}{more}")

    @classmethod
    def at(cls, field: str, message: str) -> "InvalidError":
        return cls([Problem(field, message)])


class TooLargeError(LikelierError):
    """The input is past a stated limit."""


class NotFoundError(LikelierError):
    pass


class ConflictError(LikelierError):
    """The input is fine, but the present state does not allow it."""


class ForbiddenError(LikelierError):
    pass


class UnavailableError(LikelierError):
    """A passing fault. Trying again later may work."""
