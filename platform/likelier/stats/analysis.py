"""The decision rule for a table that is already at hand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from likelier.stats import arguments
from likelier.stats.aggregation import Values, aggregate
from likelier.stats.columns import Column, Table, missing_values
from likelier.stats.inputs import (
    Counts,
    Goal,
    Kind,
    LiftPrior,
    MetricCounts,
    MetricSums,
    Observed,
    ObservedMetric,
    Sums,
)
from likelier.stats.posterior import Floats
from likelier.stats.results import Result
from likelier.stats.rule import decide

_MOST_DAYS = 3660


@dataclass(frozen=True, slots=True)
class _Metric:
    key: str
    column: str
    kind: Kind = "rate"
    count: str | None = None  # for an average: the column with each unit's number of events
    cap: float | None = None
    prior: tuple[float, float] = (1, 1)
    goal: Goal = "increase"
    guardrail: bool = False


def analyze(
    table: Any,
    *,
    variant: str,
    metrics: Mapping[str, Kind | Mapping[str, Any]],
    control: object = None,
    day: str | None = None,
    prior: tuple[float, float] = (1, 1),
    threshold: float = 0.95,
    min_trials: int = 100,
    min_lift: float | None = None,
    goal: Goal = "increase",
    weights: Sequence[float] | None = None,
    lift_prior: LiftPrior | None = None,
) -> Result:
    """The verdict on a table with a row for each unit: pandas, Polars, Arrow or a dict of arrays.

    >>> table = {"group": ["A", "A", "B", "B"], "spent": [100, 0, 0, 30]}
    >>> analyze(table, variant="group", metrics={"spent": "sum"}).variants[0].mean
    50.0

    `metrics` maps each column to its kind, or to a dict that may also hold `column`, `count`,
    `cap`, `prior`, `goal` and `guardrail`. The first one decides, and takes `prior` and `goal`.
    The control comes first and the others in sorted order, which `weights` follows too. Bad input
    raises ValueError.
    """
    if not isinstance(metrics, Mapping) or not metrics:
        raise ValueError("metrics must map at least one column to its kind, as in {'spent': 'sum'}")
    defaults = [{"prior": prior, "goal": goal}] + [{}] * (len(metrics) - 1)
    defined = list(map(_define, metrics, metrics.values(), defaults))
    if defined[0].guardrail:
        raise ValueError(f"the first metric decides, so {defined[0].key} cannot be a guardrail")

    columns = Table(table)
    labels, codes = columns.labels(variant)
    order = _control_first(labels, control)
    values = [_values(columns, metric) for metric in defined]
    with np.errstate(invalid="ignore", over="ignore"):  # such values are refused below
        sums = aggregate(codes, len(labels), values)[:, order]
    given = list(map(_observed, defined, values, sums))
    days = _days(defined[0], values[0], columns.days(day), codes, order) if day else []

    rule = arguments.rule(
        threshold,
        min_trials,
        None if min_lift is None else arguments.lift(min_lift, defined[0].goal),
        arguments.weights(weights, len(labels)),
        lift_prior,
        given[0].family,
    )
    keys = [str(labels[index]) for index in order]
    observed = Observed(keys, given, conflicted=0, days=days, span_days=len(days) or None)
    return decide(observed, rule)[0]


def _define(key: str, given: object, defaults: Mapping[str, Any]) -> _Metric:
    options: dict[str, Any] = dict(given) if isinstance(given, Mapping) else {"kind": given}
    known = [field.name for field in fields(_Metric)][1:]
    if unknown := [name for name in options if name not in known]:
        raise ValueError(f"{key} has no option {unknown[0]!r}: there are {', '.join(known)}")
    metric = _Metric(str(key), **{"column": key, **defaults, **options})
    arguments.choice(f"the kind of {key}", metric.kind, Kind)
    arguments.choice(f"the goal of {key}", metric.goal, Goal)
    if metric.guardrail and "goal" not in options:
        raise ValueError(f"the guardrail {key} needs a goal: say whether more is better")
    if metric.count is not None and metric.kind != "average":
        raise ValueError(f"only an average takes a count, and {key} is a {metric.kind}")
    if metric.cap is not None and metric.kind not in ("sum", "count"):
        raise ValueError(f"only a sum or a count takes a cap, and {key} is neither")
    return metric


def _control_first(labels: Sequence[Any], control: object) -> list[int]:
    arguments.whole("the number of variants", len(labels), 2, arguments.MOST_VARIANTS)
    keys = [str(label) for label in labels]
    if len(set(keys)) < len(keys):
        raise ValueError(f"two variants have the same name among {', '.join(keys)}")
    mixed = len({type(label) for label in labels}) > 1
    order = sorted(range(len(labels)), key=lambda index: keys[index] if mixed else labels[index])
    if control is None:
        return order
    for index in order:
        if control == labels[index] or str(control) == keys[index]:
            return [index, *(other for other in order if other != index)]
    raise ValueError(f"the control {control!r} is not among the variants {', '.join(sorted(keys))}")


def _values(table: Table, metric: _Metric) -> Values:
    y = table.numbers(metric.column)
    if metric.kind == "count" and y.min() < 0:
        raise ValueError(f"the column {metric.column!r} is a count, so it cannot be negative")
    if metric.cap is not None:
        return Values(np.minimum(y, arguments.number(f"the cap of {metric.key}", metric.cap, 0)))
    if metric.kind != "average":
        return Values(y)
    # A unit with no event has no value to give, and that is not a missing one.
    n = ~np.isnan(y) if metric.count is None else table.numbers(metric.count)
    if not n.min() >= 0:
        raise ValueError(f"the column {metric.count!r} must hold counts, none missing or negative")
    y = np.where((n == 0) & np.isnan(y), 0, y)
    if y[n == 0].any():
        raise ValueError(f"some units have a {metric.column!r}, though their {metric.count!r} is 0")
    return Values(y, n)


def _observed(metric: _Metric, values: Values, cells: Floats) -> ObservedMetric:
    # Faults show in the sums, which saves a pass over the rows.
    if not np.isfinite(cells).all():
        if missing := int(np.isnan(values.y).sum()):
            raise missing_values(metric.column, missing)
        raise ValueError(f"the metric {metric.key} has values that are infinite or too large")
    sums = [_sums(cell) for cell in cells.tolist()]
    settings = metric.goal, bool(metric.guardrail), any(each.nonzero or each.n for each in sums)
    if metric.kind != "rate":
        return MetricSums(metric.key, sums, metric.kind, *settings)
    if any(not each.nonzero == each.y == each.yy for each in sums):
        raise ValueError(f"the column {metric.column!r} is a rate, so it must hold only 0 and 1")
    counts = list(map(_counts, sums))
    return MetricCounts(metric.key, counts, arguments.beta_prior(metric.prior), *settings)


def _days(
    metric: _Metric, values: Values, days: Column, codes: Column, order: Sequence[int]
) -> list[list[Sums | Counts]]:
    """Every day from the first to the last, by variant."""
    if (span := int(days.max()) + 1) > _MOST_DAYS:
        raise ValueError(f"the days span {span:,} days, which is too long for one experiment")
    [cells] = aggregate(days * len(order) + codes, span * len(order), [values])
    by_day = [map(_sums, day) for day in cells.reshape(span, len(order), -1)[:, order].tolist()]
    return [[_counts(sums) if metric.kind == "rate" else sums for sums in day] for day in by_day]


def _sums(cell: list[Any]) -> Sums:
    return Sums(int(cell[0]), int(cell[1]), *cell[2:])


def _counts(sums: Sums) -> Counts:
    return Counts(sums.nonzero, sums.units - sums.nonzero)
