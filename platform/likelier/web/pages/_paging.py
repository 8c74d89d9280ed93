"""Cuts a long list into pages, for `ui.pagination`."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from likelier.web.bodies import read_query

PAGE_SIZE = 30


class _Query(msgspec.Struct):
    page: Annotated[int, Meta(ge=1, le=10**6)] = 1


def paged(name: str, fetch: Callable[[int, int], Sequence[Any]]) -> dict[str, Any]:
    """A template's `page` and `more`, and the rows under `name`. `fetch` takes limit and offset."""
    page = read_query(_Query).page
    rows = fetch(PAGE_SIZE + 1, PAGE_SIZE * (page - 1))
    return {name: rows[:PAGE_SIZE], "page": page, "more": len(rows) > PAGE_SIZE}
