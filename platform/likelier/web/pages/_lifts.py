"""Past lifts and the learnt prior, as the history page draws them."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from likelier.experiments.past import Finished, Lifts, VariantCounts, family_of
from likelier.stats.inputs import LiftPrior
from likelier.stats.lift import Lift, learnt_lift, lift_of_means, middle, raw_lift, share_below
from likelier.stats.posterior import Beta, Normal
from likelier.stats.results import Interval
from likelier.web.pages._figures import LiftAxis

_BANDS_A_SIDE = 4  # beside the one around zero; the outermost takes all that is beyond
_WIDTHS = [step * 10.0**power for power in range(-4, 0) for step in (1, 2, 5)][:-1]


class Row(NamedTuple):
    finished: Finished
    challenger: VariantCounts
    measured: float | None
    likely: Lift | None  # under today's prior, if there is one


class Band(NamedTuple):
    centre: float
    measured: float  # the share of challengers whose lift fell here
    true: float  # the share that the prior expects here


class Lesson(NamedTuple):
    lifts: Lifts
    ranges: list[Interval]  # that hold half of true lifts, and 9 in 10
    bands: list[Band]


def lesson(lifts: Lifts) -> Lesson:
    if not (prior := lifts.prior):
        return Lesson(lifts, [], [])
    ranges = [middle(prior, share) for share in (0.5, 0.9)]
    return Lesson(lifts, ranges, bands(lifts.finished, prior))


def of(finished: Finished, prior: LiftPrior | None) -> Iterator[Row]:
    compare = _of_rates if family_of(finished.experiment) == "rate" else _of_amounts
    control, *challengers = finished.variants
    for challenger in challengers:
        raw = compare(finished, challenger, None) if challenger.trials and control.trials else None
        likely = compare(finished, challenger, prior) if raw and prior else raw
        yield Row(finished, challenger, raw.median if raw else None, likely)


def _of_rates(
    finished: Finished, challenger: VariantCounts, prior: LiftPrior | None
) -> Lift | None:
    start = finished.experiment.metrics[0].prior
    control, other = (
        Beta(start.alpha + v.total, start.beta + v.trials - v.total)
        for v in (finished.variants[0], challenger)
    )
    return learnt_lift(control, other, prior) if prior else raw_lift(control, other)


def _of_amounts(
    finished: Finished, challenger: VariantCounts, prior: LiftPrior | None
) -> Lift | None:
    sides = [
        Normal(v.mean, v.standard_error)
        for v in (finished.variants[0], challenger)
        if v.mean is not None and v.standard_error
    ]
    return lift_of_means(sides[0], sides[1], prior) if len(sides) == 2 else None


def axis(rows: Sequence[Row]) -> LiftAxis:
    lifts = [lift for r in rows if r.likely for lift in (*r.likely.interval, r.measured or 0)]
    reach = min(max([1e-4, *map(abs, lifts)]), 1)
    return LiftAxis(-reach, reach)


def _observed(variant: VariantCounts) -> float:
    return (variant.mean or 0) if variant.successes is None else variant.successes / variant.trials


def bands(history: Sequence[Finished], prior: LiftPrior) -> list[Band]:
    lifts = [
        _observed(other) / _observed(control) - 1
        for control, *others in (each.variants for each in history)
        for other in others
        if other.trials and control.trials and _observed(control) > 0
    ]
    if not lifts:
        return []
    most = sorted(map(abs, lifts))[len(lifts) * 9 // 10]
    width = next((w for w in _WIDTHS if w * (_BANDS_A_SIDE + 0.5) >= most), _WIDTHS[-1])
    centres = [width * step for step in range(-_BANDS_A_SIDE, _BANDS_A_SIDE + 1)]
    edges = [centre + width / 2 for centre in centres[:-1]]
    found = Counter(bisect(edges, lift) for lift in lifts)
    below = [0, *(share_below(prior, math.log1p(edge)) for edge in edges), 1]
    return [
        Band(centre, found[index] / len(lifts), high - low)
        for index, (centre, (low, high)) in enumerate(zip(centres, pairwise(below), strict=True))
    ]
