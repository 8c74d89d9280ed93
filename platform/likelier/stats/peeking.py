"""How likely a false flag is, given the looks that were really taken.

Two looks close together see nearly the same data, so the second gives luck only part of a fresh
chance. The parts add up to a number of independent looks, which is all that needs remembering.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy import special

from likelier.stats import wording
from likelier.stats.inputs import Counts, Rule
from likelier.stats.results import Peeking, Peeks

WARNING = "Peeking is safe only under the model's assumptions."

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(48)
_FEWEST_OUTCOMES = 3  # with fewer successes or failures in all, luck has nothing to work with


def after_look(earlier: Peeks, counts: Sequence[Counts], rule: Rule, *, blocked: bool) -> Peeks:
    successes = sum(variant.successes for variant in counts)
    failures = sum(variant.failures for variant in counts)
    peeks = earlier
    if (successes + failures, successes) != (earlier.trials, earlier.successes):
        peeks = replace(
            earlier, looks=earlier.looks + 1, trials=successes + failures, successes=successes
        )
    ready = [variant.successes + variant.failures >= rule.min_trials for variant in counts]
    if blocked or not (ready[0] and any(ready[1:])) or min(successes, failures) < _FEWEST_OUTCOMES:
        return peeks
    # Not the trials alone: conversions that arrive late are news too.
    information = successes * failures / (successes + failures)
    fresh = 1.0
    if earlier.information:
        fresh = _fresh_chance(abs(math.log(information / earlier.information)), rule.threshold)
    return replace(peeks, information=information, chances=earlier.chances + fresh)


def describe(peeks: Peeks, weights: Sequence[float], threshold: float) -> Peeking:
    chance = 1 - (1 - _chance_at_one_look(tuple(weights), threshold)) ** peeks.chances
    looks = "at this look" if peeks.looks == 1 else f"in the {peeks.looks:,} looks so far"
    so_far = (
        f"Were all variants identical, the chance of a flag {looks} would be "
        f"{wording.percent(chance)}."
        if peeks.chances
        else "No look so far could have flagged a variant."
    )
    advice = "Only a confirmed verdict allows for repeated looks."
    return Peeking(f"{WARNING} {so_far} {advice}", peeks.looks, chance)


def _fresh_chance(log_growth: float, threshold: float) -> float:
    """The share of an independent look that one is worth after the data grew by this much.

    It follows Siegmund's rate of boundary crossings for a random walk watched at intervals.
    """
    if not log_growth:
        return 0.0
    z = max(float(special.ndtri(threshold)), 0.1)
    half = z * math.sqrt(log_growth) / 2
    below = (1 + math.erf(half / math.sqrt(2))) / 2
    overshoot = (below - 0.5) / half / (half * below + math.exp(-(half**2) / 2) / math.tau**0.5)
    return 2 * half**2 * overshoot


@lru_cache(maxsize=1024)
def _chance_at_one_look(weights: tuple[float, ...], threshold: float) -> float:
    """With large samples. The challengers' luck is linked, as they share one control."""
    control, challengers = weights[0], np.array(weights[1:])
    shared = np.minimum(challengers / (challengers + control), 0.95)
    margins = special.ndtri(threshold) - np.sqrt(shared) * _NODES[:, None]
    none_flagged = special.ndtr(margins / np.sqrt(1 - shared)).prod(axis=1)
    challenger_flagged = 1 - none_flagged @ _NODE_WEIGHTS / _NODE_WEIGHTS.sum()
    control_flagged = (1 - threshold) / len(challengers) ** 2
    return min(float(challenger_flagged + control_flagged), 1.0)
