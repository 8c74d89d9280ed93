"""Past lifts and the learnt prior, as the history page draws them."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from likelier.experiments.past import Finished, VariantCounts
from likelier.stats.inputs import LiftPrior
from likelier.stats.lift import Lift, learnt_lift, raw_lift, share_below
from likelier.stats.posterior import Beta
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


def of(finished: Finished, prior: LiftPrior | None) -> Iterator[Row]:
    start = finished.experiment.metrics[0].prior
    control, *others = (
        Beta(start.alpha + v.successes, start.beta + v.failures) for v in finished.variants
    )
    for challenger, state in zip(finished.variants[1:], others, strict=True):
        raw = (
            raw_lift(control, state) if challenger.trials and finished.variants[0].trials else None
        )
        likely = learnt_lift(control, state, prior) if raw and prior else raw
        yield Row(finished, challenger, raw.median if raw else None, likely)


def axis(rows: Sequence[Row]) -> LiftAxis:
    lifts = [lift for r in rows if r.likely for lift in (*r.likely.interval, r.measured or 0)]
    reach = min(max([1e-4, *map(abs, lifts)]), 1)
    return LiftAxis(-reach, reach)


def bands(history: Sequence[Finished], prior: LiftPrior) -> list[Band]:
    lifts = [
        other.successes * control.trials / (other.trials * control.successes) - 1
        for control, *others in (each.variants for each in history)
        for other in others
        if other.trials and control.successes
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
