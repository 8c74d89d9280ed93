"""Which part of a long list is wanted."""

from typing import Annotated

import msgspec
from msgspec import Meta


class Slice(msgspec.Struct):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    offset: Annotated[int, Meta(ge=0, le=10**9)] = 0
