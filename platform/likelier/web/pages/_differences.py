"""An entry of the log of changes, as what was and what is."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from likelier.stats import wording

_PERCENTAGES = ("threshold", "traffic", "min_lift")
_TOLD_BY_THE_ACTION = ("status", "archived", "decision", "lift_prior")


class Difference(NamedTuple):
    what: str
    old: str
    new: str


def of(fields: Mapping[str, tuple[Any, Any]]) -> Iterator[Difference]:
    for name, (old, new) in fields.items():
        if name in ("variants", "metrics"):
            yield from _of_lists(name, old, new)
        elif name not in _TOLD_BY_THE_ACTION:
            yield Difference(name, _text(name, old), _text(name, new))


def _of_lists(name: str, old: list[Any], new: list[Any]) -> Iterator[Difference]:
    before, after = ({item["key"]: item for item in items} for items in (old, new))
    if list(before) != list(after):
        yield Difference(name, ", ".join(before), ", ".join(after))
    for key, item in after.items():
        for part, value in item.items():
            if (was := before.get(key, item).get(part)) != value:
                yield Difference(f"{part} of {key}", _text(part, was), _text(part, value))


def _text(name: str, value: Any) -> str:
    if value in (None, "", {}):
        return "none"
    if name in _PERCENTAGES:
        return wording.setting(value)
    if name.endswith("_at"):
        return str(value)[:19].replace("T", " ") + (" UTC" if value[-1] == "Z" else value[-6:])
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
