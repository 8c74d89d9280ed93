"""Figures as people read them, in sentences, pages and reports alike."""

import math
from collections.abc import Sequence

_MOST_DECIMALS = 8


def percent(probability: float, threshold: float | None = None) -> str:
    """A probability as "92.4%", never rounded to certainty, nor onto or across the threshold."""
    for decimals in range(1, _MOST_DECIMALS + 1):
        shown = round(100 * probability, decimals)
        if threshold is None or _side(shown, threshold) == _side(100 * probability, threshold):
            break
    if 0 < shown < 100:
        return f"{shown:.{decimals}f}%"
    # A bound such as ">99.9%" must not leave open which side of the threshold is meant.
    while threshold is not None and 10.0**-decimals > 100 * min(threshold, 1 - threshold) + 1e-9:
        decimals += 1
    step = 10.0**-decimals
    return f">{100 - step:.{decimals}f}%" if shown else f"<{step:.{decimals}f}%"


def rate(value: float) -> str:
    """A rate or a share as "6.59%", with enough digits to tell it from 0% and 100%."""
    distance = 100 * min(value, 1 - value)
    decimals = max(2, 2 - math.floor(math.log10(distance))) if 0 < distance < 1 else 2
    return f"{100 * value:.{min(decimals, 12)}f}%"


def change(lift: float) -> str:
    """A relative change as "+29.6%"."""
    return f"{lift:+z,.{1 if abs(lift) >= 0.01 else 2}%}"


def setting(value: float) -> str:
    """A threshold or a smallest lift as its owner gave it: "95%", "99.5%"."""
    return f"{100 * value:.10g}%"


def count(number: float, noun: str) -> str:
    return f"{number:,.10g} {noun}{'' if number == 1 else 's'}"


def listed(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"


def _side(percentage: float, threshold: float) -> int:
    gap = round(percentage - 100 * threshold, _MOST_DECIMALS - 1)
    return (gap > 0) - (gap < 0)
