"""What can go wrong with amounts alone: values that are missing, and values that are huge."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from likelier.stats import wording
from likelier.stats.inputs import MetricSums
from likelier.stats.moments import Moments, cells_of
from likelier.stats.results import Check

_MOST_OF_THE_SPREAD = 0.5  # up to eight equal outliers reach this
_FAR_OUT = 10  # times the usual amount
_FEWEST_TO_BE_USUAL = 10  # units with an amount


def values_check(metrics: Sequence[MetricSums]) -> Check:
    lacking = [
        f"{wording.count(events, 'event')} of {metric.key}"
        for metric in metrics
        if metric.kind != "count" and (events := sum(sums.valueless for sums in metric.sums))
    ]
    if not lacking:
        return Check("values", "ok", "No event lacks a value that is needed.")
    return Check(
        "values",
        "warning",
        f"{wording.listed(lacking)} had no value.",
        "Send a value with each: without one it adds nothing to a sum, and is not in an average.",
    )


def outliers_check(variants: Sequence[str], metrics: Sequence[MetricSums]) -> Check:
    found = [(metric, *outlier) for metric in metrics for outlier in _outliers(metric)]
    if not found:
        return Check("outliers", "ok", "No few units dominate an amount.")
    metric, index, distance, usual = found[0]
    others = list(dict.fromkeys(other.key for other, *_ in found if other is not metric))
    remedy = "judge by a sum with a cap"
    if metric.kind != "average":
        cap = wording.rough(_FAR_OUT * usual, 1)
        remedy = f"add a metric like {metric.key} with a cap, such as {cap}"
    return Check(
        "outliers",
        "warning",
        f"A few units, or just one, dominate {metric.key}: in {variants[index]} the furthest is up "
        f"to about {wording.rough(distance, 2)} from the mean."
        + (f" The same goes for {wording.listed(others)}." if others else ""),
        f"Take them out if they are mistakes. Otherwise {remedy}, or a verdict will be slow.",
    )


def _outliers(metric: MetricSums) -> Iterator[tuple[int, float, float]]:
    """Each dominated variant, how far out its furthest unit is, and the usual amount.

    Sums hold no maximum, but the root of the cubes is close to it wherever one unit dominates.
    """
    each = Moments.of(cells_of(metric.sums, metric.kind))
    nonzero, squares = float(each.nonzero.sum()), float(each.yy.sum())
    if nonzero < _FEWEST_TO_BE_USUAL:
        return
    distances = np.cbrt(np.abs(each.cubes))
    dominated = np.flatnonzero(distances**2 > _MOST_OF_THE_SPREAD * each.squares)
    usual = math.sqrt(max(squares - float((distances[dominated] ** 2).sum()), 0) / nonzero)
    for index in dominated.tolist():
        if distances[index] > _FAR_OUT * usual:
            yield index, float(distances[index]), usual
