"""Reads a request's body: one event, an array of them, or one on each line."""

from collections.abc import Sequence

import msgspec

from likelier.errors import MalformedError, Problem, TooLargeError
from likelier.ingest.wire import Sent
from likelier.validation import explain, reading_json

MAX_EVENTS = 100_000
MAX_PROBLEMS = 1000

_TYPES = "must be exposure, conversion, alias, counts or totals"
_ONE = msgspec.json.Decoder(Sent)
_ARRAY = msgspec.json.Decoder(list[Sent])
_RAW = msgspec.json.Decoder(msgspec.Raw)
_RAW_ARRAY = msgspec.json.Decoder(list[msgspec.Raw])


def parse_events(body: bytes) -> tuple[list[Sent | None], list[Problem]]:
    body = body.removeprefix(b"\xef\xbb\xbf").strip()
    if not body:
        raise MalformedError("The body is empty: send one event, an array, or one on each line")
    is_array = body.startswith(b"[")
    with reading_json():
        try:
            events: list[Sent | None] = list(
                _ARRAY.decode(body) if is_array else _ONE.decode_lines(body)
            )
        except msgspec.ValidationError:
            return _each(_RAW_ARRAY.decode(body) if is_array else _lines(body))
    _check_number(events)
    return events, []


def _lines(body: bytes) -> list[bytes]:
    try:
        _RAW.decode(body)
    except msgspec.DecodeError:
        return [line for line in body.split(b"\n", 2 * MAX_EVENTS) if line.strip()]
    return [body]  # one event, perhaps spread over several lines


def _each(items: Sequence[msgspec.Raw | bytes]) -> tuple[list[Sent | None], list[Problem]]:
    """The slower way, which goes on past a bad event to name the others too."""
    _check_number(items)
    events: list[Sent | None] = []
    problems = []
    for index, item in enumerate(items):
        try:
            events.append(_ONE.decode(item))
        except msgspec.ValidationError as error:
            events.append(None)
            problem = explain(error, index)
            problems.append(Problem("type", _TYPES, index) if problem.field == "type" else problem)
            if len(problems) == MAX_PROBLEMS:
                break
    return events, problems


def _check_number(events: Sequence[object]) -> None:
    if len(events) > MAX_EVENTS:
        raise TooLargeError(f"A request holds at most {MAX_EVENTS:,} events; send it in parts")
