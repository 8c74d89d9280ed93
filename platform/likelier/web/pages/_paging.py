"""Cuts a long list into pages, for `ui.pagination`."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any
from urllib.parse import urlencode

import msgspec
from flask import abort, redirect, request
from msgspec import Meta

from likelier.web.bodies import read_query

PAGE_SIZE = 25


class PageQuery(msgspec.Struct):
    page: Annotated[int, Meta(ge=1, le=10**7)] = 1


def paged(
    name: str, fetch: Callable[[int, int], Sequence[Any]], size: int = PAGE_SIZE
) -> dict[str, Any]:
    """A template's `page` and `more`, and the rows under `name`. `fetch` takes limit and offset."""
    page = read_query(PageQuery).page
    rows = fetch(size + 1, size * (page - 1))
    if page > 1 and not rows:  # they may have gone since the link was made
        first = urlencode(request.args.to_dict() | {"page": 1})
        abort(redirect(f"{request.script_root}{request.path}?{first}", 303))
    return {name: rows[:size], "page": page, "more": len(rows) > size}
