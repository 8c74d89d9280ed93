"""Who counts where: one query, from exposures and conversions to cells.

    exposures(person, unit, experiment_id, variant, time, earlier_time)
    conversions(person, name, time, value, experiment_id, junk)

Aliases, voids, crawlers and clocks are settled before it. Times are microseconds since 1970.
"""

from functools import reduce
from operator import mul
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Double,
    FromClause,
    Select,
    Subquery,
    and_,
    bindparam,
    case,
    func,
    literal_column,
    select,
)

from likelier import clock
from likelier.counting import filters
from likelier.store.tables.experiments import counted_metrics, counted_periods

Query = Select[*tuple[Any, ...]]

MILLION = 10**6  # an outcome's amount is in millionths
# A cell's sums of amounts, as the powers of a unit's amount y and of its number of events n.
POWERS = {"y": (1, 0), "yy": (2, 0), "yyy": (3, 0), "n": (0, 1), "nn": (0, 2), "nnn": (0, 3)}
POWERS |= {"yn": (1, 1), "yyn": (2, 1), "ynn": (1, 2)}

_period, _metric = counted_periods.c, counted_metrics.c
_NOW = bindparam("now", type_=BigInteger)


def outcomes(exposures: FromClause, conversions: FromClause) -> Query:
    """A row for each person, experiment and metric, as things stand at `now`."""
    exposed = _first_exposures(exposures)
    first, event = exposed.c, conversions.c
    closes_at = first.time + _metric.window_length
    bears_on_it = and_(
        event.person == first.person,
        event.name == _metric.event,
        event.time.between(_period.starts, _period.ends),
        _metric.window_length.is_(None) | (event.time <= closes_at),
        (event.experiment_id == first.experiment_id)
        | (event.experiment_id.is_(None) & ~_period.isolated),
        filters.passes(conversions),
    )
    # A corrected time is late by its delay in transit, so conversions count from the earlier one.
    afterwards = event.time >= first.earlier_time
    counts = afterwards & ~event.junk
    # One with a negative value takes money back, and is no further purchase.
    happened = counts & ~_metric.subtracted & (event.value.is_(None) | (event.value >= 0))
    wants_value = _metric.amount.is_not(None) & (_metric.amount != "count")
    value = case((_metric.subtracted, -func.abs(event.value)), else_=event.value)
    trial = first["person", "experiment_id"]
    fixed = (
        *first["variant", "time", "conflicted", "reassigned"],
        *_metric["amount", "cap", "window_length"],
    )
    each = (
        select(
            *(*trial, _metric.metric, *fixed, _period.ends),
            _count(happened).label("events"),
            func.sum(value).filter(wants_value & counts).label("total"),
            _count((_metric.amount == "average") & counts & event.value.is_not(None)).label("n"),
            _count(event.junk & afterwards).label("junk"),
            _count(~afterwards).label("before_exposure"),
            _count(wants_value & event.value.is_(None) & counts).label("valueless"),
        )
        .join_from(exposed, counted_periods, _period.experiment_id == first.experiment_id)
        .join(counted_metrics, _metric.experiment_id == first.experiment_id)
        .outerjoin(conversions, bears_on_it)
        .group_by(*trial, _metric.metric, *fixed, _period.ends)
        .subquery()
    ).c
    y = case((each.amount == "count", each.events), else_=each.total)
    closes_at = each.time + each.window_length
    return select(
        *each["person", "experiment_id", "variant", "time", "conflicted", "reassigned", "metric"],
        # No conversion counts after the end, so a window that is open then never closes.
        _one_if((closes_at > _NOW) | (closes_at > each.ends)).label("pending"),
        func.round(case((y > each.cap, each.cap), else_=y) * MILLION, type_=Double).label("y"),
        each.n,
        _one_if(each.events > 0).label("successes"),
        *each["junk", "before_exposure", "valueless"],
        case((closes_at > _NOW, closes_at)).label("due_at"),
    )


def cells(exposures: FromClause, conversions: FromClause) -> Query:
    """The outcomes' sums, for each experiment, metric and variant on each day of first exposure."""
    each = outcomes(exposures, conversions).subquery().c
    day = each.time // literal_column(str(clock.DAY), BigInteger)
    cell = each.experiment_id, each.metric, day.label("day"), each.variant, each.pending
    summed = each["successes", "junk", "before_exposure", "valueless", "conflicted", "reassigned"]
    sums = (func.sum(column).cast(BigInteger).label(column.name) for column in summed)
    amounts = (
        func.sum(reduce(mul, [each.y / MILLION] * of_y + [each.n.cast(Double)] * of_n)).label(name)
        for name, (of_y, of_n) in POWERS.items()
    )
    nonzero = _count(each.y != 0).label("nonzero")
    return select(*cell, func.count().label("units"), *sums, nonzero, *amounts).group_by(*cell)


def _first_exposures(exposures: FromClause) -> Subquery:
    """A person counts in the variant that they saw first during the period."""
    seen = (
        select(exposures)
        .join(counted_periods, _period.experiment_id == exposures.c.experiment_id)
        .where(exposures.c.time.between(_period.starts, _period.ends))
        .subquery()
    )
    exposed = (
        select(
            seen.c.person,
            seen.c.experiment_id,
            func.min(seen.c.time).label("time"),
            func.min(func.coalesce(seen.c.earlier_time, seen.c.time)).label("earlier_time"),
            func.min(seen.c.variant).label("variant"),
            (func.min(seen.c.variant) != func.max(seen.c.variant)).label("saw_two"),
        )
        .group_by(seen.c.person, seen.c.experiment_id)
        .cte("exposed")
    )

    # Only the few who saw two variants need their exposures sorted. A hash settles a tie.
    lot = case((seen.c.time == exposed.c.time, func.md5(seen.c.variant + " " + seen.c.unit)))
    in_order: dict[str, Any] = {
        "partition_by": (seen.c.person, seen.c.experiment_id),
        "order_by": (seen.c.time, lot),
    }
    ranked = (
        select(
            seen,
            func.first_value(seen.c.variant).over(**in_order).label("first_variant"),
            func.first_value(seen.c.unit).over(**in_order).label("first_unit"),
        )
        .join_from(exposed, seen, _same_trial(exposed, seen) & exposed.c.saw_two)
        .subquery()
    ).c
    one_id_saw_two = (ranked.unit == ranked.first_unit) & (ranked.variant != ranked.first_variant)
    switched = (
        select(
            ranked.person,
            ranked.experiment_id,
            func.min(ranked.first_variant).label("variant"),
            func.max(_one_if(one_id_saw_two)).label("conflicted"),
        )
        .group_by(ranked.person, ranked.experiment_id)
        .subquery()
    )
    return (
        select(
            *exposed.c["person", "experiment_id", "time", "earlier_time"],
            func.coalesce(switched.c.variant, exposed.c.variant).label("variant"),
            func.coalesce(switched.c.conflicted, 0).label("conflicted"),
            func.coalesce(1 - switched.c.conflicted, 0).label("reassigned"),
        )
        .outerjoin_from(exposed, switched, _same_trial(exposed, switched))
        .subquery()
    )


def _same_trial(one: FromClause, other: FromClause) -> ColumnElement[bool]:
    return (one.c.person == other.c.person) & (one.c.experiment_id == other.c.experiment_id)


def _one_if(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return case((condition, 1), else_=0)


def _count(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return func.count().filter(condition)
