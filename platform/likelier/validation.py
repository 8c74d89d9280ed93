"""Turns JSON into typed values, and what is wrong with it into problems that name the field."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from likelier.errors import InvalidError, MalformedError, Problem

MAX_NAME = 256
MAX_DEPTH = 16

# `$` alone would let a final newline through.
_PRINTABLE = r"^[^\x00-\x1f\x7f-\x9f]*$(?!\n)"
_NO_NUL = r"^[^\x00]*$"
_URL_SAFE = r"^[A-Za-z0-9_][A-Za-z0-9_.~-]*$(?!\n)"
_PATTERN_MEANS = {
    repr(_PRINTABLE): "must be printable text, with no NUL or other control character",
    repr(_NO_NUL): "must not contain NUL",
    repr(_URL_SAFE): "must be letters, digits and _ . ~ -, and start with a letter, digit or _",
}
_BOUND_WORDS = {">": "above", ">=": "at least", "<": "below", "<=": "at most", None: "exactly"}
_KIND_WORDS = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "an array",
    "object": "an object",
}
_NO_TIME = ("Invalid RFC3339", "Expected `datetime")

Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME, pattern=_PRINTABLE)]
Line = Annotated[str, Meta(max_length=MAX_NAME, pattern=_PRINTABLE)]
Prose = Annotated[str, Meta(max_length=20_000, pattern=_NO_NUL)]
UrlKey = Annotated[str, Meta(min_length=1, max_length=100, pattern=_URL_SAFE)]
Time = Annotated[datetime, Meta(tz=True)]

_AT = re.compile(r"(?s)(?P<message>.*?)(?: - at `\$\.?(?P<path>[^`]*)`)?")
_BOUND = re.compile(r"Expected `(\w+)`(?: of length)?(?: ([<>]=?))? ([-+.e\d]+)(?:, got \d+)?")
_KIND = re.compile(r"Expected `([^`]+)`, got `(\w+)`")
_FIELD = re.compile(r"(?s)Object (?P<fault>contains unknown|missing required) field `(?P<name>.*)`")

T = TypeVar("T")


def explain(error: msgspec.ValidationError, index: int | None = None, kind: Any = None) -> Problem:
    """msgspec reports the place of an error only inside its message."""
    parts = _AT.fullmatch(str(error))
    assert parts
    message, path = parts["message"], (parts["path"] or "").replace("[...]", "")
    if field := _FIELD.fullmatch(message):
        path = f"{path}.{field['name'][:MAX_NAME]}".lstrip(".")
        message = "is required" if field["fault"] == "missing required" else "is not a known field"
    if message.startswith("Invalid enum value") and kind:
        message = f"must be one of {', '.join(_choices(kind, path.rpartition('.')[2]))}"
    return Problem(path, _in_plain_words(message)[:500].replace("`", ""), index)


def _choices(kind: Any, name: str) -> list[str]:
    """The values of the first field of this name, anywhere in the type."""
    for schema in msgspec.json.schema_components([kind])[1].values():
        field = schema.get("properties", {}).get(name, {})
        options = field.get("anyOf", [field])
        if values := [value for option in options for value in option.get("enum", ()) if value]:
            return values
    return []


def _in_plain_words(message: str) -> str:
    if message.startswith(_NO_TIME):
        return "must be a time with its zone, such as 2027-03-01T09:30:00Z"
    if bound := _BOUND.fullmatch(message):
        kind, limit = bound[1], f"{_BOUND_WORDS[bound[2]]} {Decimal(bound[3]).normalize():,f}"
        if limit == "at least 1" and kind in ("str", "array"):
            return "must not be empty"
        worded = {"str": "must be {} characters", "array": "must have {} items"}
        return worded.get(kind, "must be {}").format(limit)
    if kinds := _KIND.fullmatch(message):
        wanted = (_KIND_WORDS.get(kind, kind) for kind in kinds[1].split(" | ") if kind != "null")
        return f"must be {' or '.join(wanted)}" + ", not null" * (kinds[2] == "null")
    return _PATTERN_MEANS.get(message.partition("matching regex ")[2], message)


@contextmanager
def reading_json(kind: Any = None) -> Iterator[None]:
    try:
        yield
    except msgspec.ValidationError as error:
        raise InvalidError([explain(error, kind=kind)]) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise MalformedError(f"The body is not valid JSON: {error}") from None
    except RecursionError:
        raise MalformedError(f"The body is nested more than {MAX_DEPTH} deep") from None


def decode(body: bytes, kind: type[T]) -> T:
    with reading_json(kind):
        return msgspec.json.decode(body, type=kind)


def convert(value: Any, kind: type[T], *, typed: bool = False) -> T:
    """In what a person `typed`, text can stand for a number or for true or false."""
    with reading_json(kind):
        return msgspec.convert(value, kind, strict=not typed)


def fault_in_json(value: Any, depth: int = 0) -> str | None:
    """Why a free-form JSON value cannot be kept, if there is a reason."""
    if isinstance(value, str):
        return "must not contain NUL" if "\0" in value else None
    if not isinstance(value, dict | list):
        return None
    if depth >= MAX_DEPTH:
        return f"is nested more than {MAX_DEPTH} deep"
    for item in (*value, *value.values()) if isinstance(value, dict) else value:
        if fault := fault_in_json(item, depth + 1):
            return fault
    return None
