"""Figures as people read them, in sentences, pages and reports alike."""

import math
from collections.abc import Sequence

_MOST_PLACES = 10
_SMALLEST = 1e-6  # below this, the Monte Carlo error starts to show


def percent(chance: float, threshold: float | None = None) -> str:
    """A probability as "92.4%", never rounded to certainty, nor onto or across the threshold.

    A small one keeps three digits: "0.0777%".
    """
    if chance < 0.01:
        return rate(chance) if chance >= _SMALLEST else f"<{_SMALLEST:.4%}"
    bound, shown, places = _rounded(chance, threshold, 3)
    return f"{bound}{shown:.{places - 2}%}"


def probability(chance: float, threshold: float | None = None) -> str:
    """The same as "0.9245"."""
    bound, shown, places = _rounded(chance, threshold, 4)
    return f"{bound}{shown:.{places}f}"


def rate(value: float) -> str:
    """A rate or a share as "6.59%", with enough digits to tell it from 0% and 100%."""
    distance = 100 * min(value, 1 - value)
    decimals = max(2, 2 - math.floor(math.log10(distance))) if 0 < distance < 1 else 2
    return f"{100 * value:.{min(decimals, 12)}f}%"


def change(lift: float) -> str:
    """A relative change as "+29.6%"."""
    return f"{lift:+z,.{1 if abs(lift) >= 0.01 else 2}%}"


def loss(value: float) -> str:
    """A difference of rates, in percentage points."""
    return "<0.001 pp" if value < 1e-5 else f"{100 * value:.3f} pp"


def setting(value: float) -> str:
    """A threshold or a smallest lift as its owner gave it: "95%", "99.5%"."""
    return f"{100 * value:.10g}%"


def count(number: float, noun: str) -> str:
    return f"{number:,.15g} {noun}{'' if number == 1 else 's'}"


def listed(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"


def _rounded(chance: float, threshold: float | None, fewest: int) -> tuple[str, float, int]:
    """A bound sign if need be, the figure, and the fewest decimal places that do not mislead."""
    for places in range(fewest, _MOST_PLACES + 1):
        step, nearest = 10.0**-places, round(chance, places)
        shown = min(max(nearest, step), 1 - step)
        if threshold is None or _side(shown, threshold) == _side(chance, threshold):
            break
    return "<" if nearest <= 0 else ">" if nearest >= 1 else "", shown, places


def _side(chance: float, threshold: float) -> int:
    gap = round(chance - threshold, _MOST_PLACES - 1)
    return (gap > 0) - (gap < 0)
