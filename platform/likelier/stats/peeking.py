"""How likely a false flag is, given the looks that were really taken.

Between identical variants the z-score wanders as an Ornstein-Uhlenbeck process in the logarithm
of the information. So it is enough to remember where the experiments that were never flagged
now stand: each look lets them wander on, and takes away those that have crossed the threshold.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from likelier.stats import wording
from likelier.stats.inputs import MetricCounts, ObservedMetric, Rule
from likelier.stats.moments import FEWEST_NONZERO
from likelier.stats.posterior import NORMAL_NODES, NORMAL_WEIGHTS, Floats
from likelier.stats.results import Peeking, Peeks

WARNING = "Peeking is safe only under the model's assumptions."

_BANDS = 16  # of |z| on each side of the threshold, finest next to it
_FEWEST_OUTCOMES = 3  # with fewer successes or failures in all, luck has nothing to work with


class _Wandering(NamedTuple):
    """The process's eigenmodes, seen from the bands below the threshold."""

    root_shares: Floats  # of all experiments in each band, had none been taken away
    modes: Floats
    decays: Floats


def after_look(earlier: Peeks, deciding: ObservedMetric, rule: Rule, *, blocked: bool) -> Peeks:
    trials = sum(variant.units for variant in deciding.variants)
    # The information is not the trials alone: conversions that arrive late are news too.
    if isinstance(deciding, MetricCounts):
        successes, total = sum(counts.successes for counts in deciding.counts), 0.0
        ready = [counts.units >= rule.min_trials for counts in deciding.counts]
        outcomes = min(successes, trials - successes)
        information = successes * (trials - successes) / max(trials, 1)
    else:
        successes = sum(sums.nonzero for sums in deciding.sums)
        total = math.fsum(sums.y for sums in deciding.sums)
        ready = [s.units >= rule.min_trials and s.nonzero >= FEWEST_NONZERO for s in deciding.sums]
        information = outcomes = successes
    peeks = earlier
    if (trials, successes, total) != (earlier.trials, earlier.successes, earlier.total):
        peeks = replace(
            earlier, looks=earlier.looks + 1, trials=trials, successes=successes, total=total
        )
    if blocked or not (ready[0] and any(ready[1:])) or outcomes < _FEWEST_OUTCOMES:
        return peeks
    if information == earlier.information:
        return peeks
    root_shares, modes, decays = _wandering(rule.threshold)
    unflagged, elapsed = root_shares**2, 0.0
    if earlier.unflagged:
        elapsed = abs(math.log(information / earlier.information))
        amplitudes = earlier.unflagged / root_shares @ modes * np.exp(-decays * elapsed)
        unflagged = np.maximum(modes @ amplitudes * root_shares, 0)
    return replace(
        peeks,
        information=information,
        elapsed=earlier.elapsed + elapsed,
        unflagged=tuple(unflagged.tolist()),
    )


def describe(peeks: Peeks, weights: Sequence[float], threshold: float) -> Peeking:
    chance, so_far = 0.0, "No look so far could have flagged a variant."
    if peeks.unflagged:
        many = len(weights) > 2
        chance = _among_many(peeks, weights, threshold) if many else 1 - sum(peeks.unflagged)
        chance = round(chance, 6)
        looks = "at this look" if peeks.looks == 1 else f"in the {peeks.looks:,} looks so far"
        so_far = (
            f"Were all variants identical, the chance of a flag {looks} would be "
            f"{wording.percent(chance)}."
        )
    advice = "Only a confirmed verdict allows for repeated looks."
    return Peeking(f"{WARNING} {so_far} {advice}", peeks.looks, chance)


@lru_cache(maxsize=64)
def _wandering(threshold: float) -> _Wandering:
    """A finite-volume model of the process, in symmetric form."""
    limit, spacing = special.ndtri(threshold), np.linspace(0, 1, _BANDS + 1) ** 2
    edges = np.append(limit * (1 - spacing[::-1]), limit + 3.5 * spacing[1:])
    root_shares = np.sqrt(-2 * np.diff(special.ndtr(-edges)))
    flows = np.exp(-(edges[1:-1] ** 2) / 2) / math.sqrt(math.tau) / ((edges[2:] - edges[:-2]) / 2)
    slopes = np.diff(np.diag(1 / root_shares), axis=0)
    decays, modes = np.linalg.eigh(slopes.T * flows @ slopes)
    return _Wandering(root_shares[:_BANDS], modes[:_BANDS], decays)


def _among_many(peeks: Peeks, weights: Sequence[float], threshold: float) -> float:
    """From two variants to more: as if the looks had been fewer, but independent.

    The exponents are fitted to simulation. They say that one challenger's luck lasts a little
    longer than a pair's, and that the luck which challengers share through the control fades.
    """
    looks = max(math.log(max(sum(peeks.unflagged), 1e-12)) / math.log(2 * threshold - 1), 1)
    shared = np.array([weight / (weight + weights[0]) for weight in weights[1:]])
    fading = min(looks**0.055 / (1 + peeks.elapsed) ** 0.15, 1)
    no_challenger = _all_below(threshold ** (looks**threshold), shared * fading)
    control_at_one_look = _all_below(1 - threshold, shared) / _all_below(threshold, shared)
    return float(1 - no_challenger * (1 - control_at_one_look) ** looks)


def _all_below(chance_for_one: float, shared: Floats) -> float:
    """The chance that normal scores all stay below a limit, when they share part of their luck."""
    shared = np.minimum(shared, 0.9)  # more would outrun the quadrature
    margins = special.ndtri(chance_for_one) - np.sqrt(shared) * NORMAL_NODES[:, None]
    return float(special.ndtr(margins / np.sqrt(1 - shared)).prod(axis=1) @ NORMAL_WEIGHTS)
