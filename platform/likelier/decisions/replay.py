"""The course of an experiment whose data came all at once, such as from a file.

It has no history of looks, so its daily counts stand in: what a look at the end of each day would
have shown of the units exposed by then.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time
from functools import lru_cache

import likelier
from likelier.decisions.documents import Point, VariantPoint
from likelier.experiments.model import Experiment
from likelier.stats.inputs import Goal, LiftPrior

Days = Mapping[date, Sequence[tuple[int, int]]]  # each variant's (successes, failures)

_MOST_POINTS = 30


def is_possible(experiment: Experiment, days: Days) -> bool:
    """Daily counts say nothing of amounts, nor of when each unit's window closed."""
    metric = experiment.metrics[0]
    return len(days) > 1 and metric.kind == "rate" and not metric.window_hours


def points(experiment: Experiment, days: Days) -> list[Point]:
    """Oldest first. They carry no verdict of their own, since nobody looked then."""
    metric, stride = experiment.metrics[0], len(days) // _MOST_POINTS + 1
    prior = metric.prior.alpha, metric.prior.beta
    totals = dict.fromkeys(experiment.variant_keys, (0, 0))
    found = []
    for number, (day, counts) in enumerate(days.items(), 1):
        for (key, (s, f)), (successes, failures) in zip(totals.items(), counts, strict=True):
            totals[key] = s + successes, f + failures
        # A day of `totals` can correct earlier ones downwards.
        if (len(days) - number) % stride == 0 and min(map(min, totals.values())) >= 0:
            variants = _variants(tuple(totals.items()), prior, metric.goal, experiment.lift_prior)
            found.append(
                Point(datetime.combine(day, time(23, 59), UTC), "collecting", None, variants)
            )
    return found


@lru_cache(maxsize=1024)  # an open page asks again every few seconds
def _variants(
    totals: tuple[tuple[str, tuple[int, int]], ...],
    prior: tuple[float, float],
    goal: Goal,
    lift_prior: LiftPrior | None,
) -> tuple[VariantPoint, ...]:
    counts = {key: (successes, successes + failures) for key, (successes, failures) in totals}
    result = likelier.compare(counts, prior=prior, goal=goal, lift_prior=lift_prior)
    return tuple(map(VariantPoint.of, result.variants))
