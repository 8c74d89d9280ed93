"""Spreads units over 10,000 buckets, exactly as GrowthBook's clients do with hash version 2."""

from bisect import bisect_left
from functools import lru_cache
from itertools import accumulate, pairwise

BUCKETS = 10_000


def bucket(seed: str, unit: str) -> int:
    return _fnv1a(str(_fnv1a(unit, _after_seed(seed)))) % BUCKETS


@lru_cache(maxsize=4096)
def shares(weights: tuple[float, ...], traffic: float) -> tuple[range, ...]:
    """Each variant's buckets. More traffic only lengthens each range, so it moves nobody."""
    total = sum(weights)
    edges = accumulate((weight / total for weight in weights), initial=0.0)
    starts = [bisect_left(range(BUCKETS), edge, key=lambda n: n / BUCKETS) for edge in edges]
    # Rounding each length, and not each end, keeps equal weights equal at low traffic.
    return tuple(
        range(start, start + round((end - start) * traffic)) for start, end in pairwise(starts)
    )


@lru_cache(maxsize=4096)
def _after_seed(seed: str) -> int:
    return _fnv1a(seed)


def _fnv1a(text: str, state: int = 2_166_136_261) -> int:
    # Over UTF-16 code units, as in JavaScript. The first is the byte order mark.
    for code in memoryview(text.encode("utf-16")).cast("H")[1:]:
        state = ((state ^ code) * 16_777_619) & 0xFFFF_FFFF
    return state
