"""Reads a Segment request, so that one bad message never costs the others."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta

from likelier.errors import MalformedError, Problem, TooLargeError
from likelier.ingest.parse import MAX_EVENTS
from likelier.validation import Line, Prose, Time, explain, reading_json

Id = Line | int | None  # clients send null or "" for an id that they lack
Empty = Annotated[list[None], Meta(max_length=0)] | None  # PHP writes an empty object as []

Item = TypeVar("Item")


class Context(msgspec.Struct, rename="camel", gc=False):
    user_agent: Prose | None = None


class Message(msgspec.Struct, rename="camel", gc=False):
    type: Line | None = None
    message_id: Id = None
    user_id: Id = None
    anonymous_id: Id = None
    previous_id: Id = None
    event: Id = None
    properties: dict[str, Any] | Empty = None
    context: Context | Empty = None
    timestamp: Time | None = None
    original_timestamp: Time | None = None
    sent_at: Time | None = None


class _Batch(msgspec.Struct, Generic[Item], rename="camel"):
    batch: list[Item]
    context: Any = None
    sent_at: Any = None


class _Keyed(msgspec.Struct, rename="camel"):
    write_key: str | None = None


@dataclass(slots=True)
class Delivery:
    messages: Sequence[Message | None]  # None holds the place of one that could not be read
    shared: Message  # what holds for all of them: the context and the time of sending
    problems: list[Problem] = field(default_factory=list)


_MESSAGE = msgspec.json.Decoder(Message)
_BATCH = msgspec.json.Decoder(_Batch[Message])
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError)


def write_key(body: bytes) -> str | None:
    with reading_json():
        try:
            return msgspec.json.decode(body, type=_Keyed).write_key
        except _UNREADABLE:
            return msgspec.convert(_loosely(body), _Keyed).write_key


def read_single(body: bytes, call: str) -> Delivery:
    with reading_json():
        try:
            messages: list[Message | None] = [_MESSAGE.decode(body)]
            problems: list[Problem] = []
        except _UNREADABLE:
            messages, problems = _each([msgspec.convert(_loosely(body), dict[Any, Any])])
    if message := messages[0]:
        message.type = call
    return Delivery(messages, message or Message(), problems)


def read_batch(body: bytes) -> Delivery:
    with reading_json():
        try:
            envelope: _Batch[Any] = _BATCH.decode(body)
            messages, problems = _within_limit(envelope.batch), list[Problem]()
        except _UNREADABLE:
            envelope = msgspec.convert(_loosely(body), _Batch[Any])
            messages, problems = _each(_within_limit(envelope.batch))
        [shared], faults = _each([{"context": envelope.context, "sentAt": envelope.sent_at}])
    problems += [Problem(fault.field, fault.message) for fault in faults]
    return Delivery(messages, shared or Message(), problems)


def _loosely(body: bytes) -> Any:
    """Python's clients write NaN where JavaScript's write null. Broken text passes, for now."""
    try:
        return json.loads(body.decode(errors="surrogateescape"), parse_constant=lambda _: None)
    except ValueError as error:
        raise MalformedError(f"The body is not valid JSON: {error}") from None


def _each(items: Sequence[Any]) -> tuple[list[Message | None], list[Problem]]:
    messages: list[Message | None] = [None] * len(items)
    problems = []
    for index, item in enumerate(items):
        try:
            messages[index] = _MESSAGE.decode(msgspec.json.encode(item))
        except msgspec.ValidationError as error:
            problems.append(explain(error, index))
        except UnicodeEncodeError:
            problems.append(Problem("", "holds text that is not valid Unicode", index))
    return messages, problems


def _within_limit(items: list[Any]) -> list[Any]:
    if len(items) > MAX_EVENTS:
        raise TooLargeError(f"A batch holds at most {MAX_EVENTS:,} messages, not {len(items):,}")
    return items
