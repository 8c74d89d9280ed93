"""CSV that a spreadsheet opens as it was meant."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

import msgspec

# What a spreadsheet would run as a formula, or turn into another number or a date.
_NOT_KEPT = re.compile(
    r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n']"
    r"|(?:0\d+|\d{16,}|\d+[eE][+-]?\d+|\d{1,2}[-/]\d{1,4})\Z"
)


def csv_pages(
    header: Sequence[str], pages: Iterable[Iterable[Iterable[object]]]
) -> Iterator[bytes]:
    # Without the mark, Excel reads UTF-8 as a Windows code page.
    start = f"\ufeff{','.join(header)}\r\n"
    for rows in pages:
        text = io.StringIO()
        # All text is quoted, so none is split where the separator is a semicolon.
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cells, rows))
        yield (start + text.getvalue()).encode()
        start = ""
    yield start.encode()


def _cells(row: Iterable[object]) -> list[object]:
    return [value if value is None else _cell(value) for value in row]  # most of an event's are


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if _NOT_KEPT.match(value) else value
    if isinstance(value, datetime):
        return msgspec.to_builtins(value)
    return msgspec.json.encode(value).decode() if isinstance(value, dict | bool) else value
