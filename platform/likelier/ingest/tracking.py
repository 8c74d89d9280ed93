"""Is my tracking working? What arrived lately, what was refused, and what counted nowhere.

Each answer reads only the end of the log, so it costs the same however long the log is.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from difflib import get_close_matches
from typing import Literal, NamedTuple

from sqlalchemy import Connection, func, select

from likelier import clock
from likelier.counting import facts, identity
from likelier.counting.event import Event, read_events
from likelier.counting.facts import EXPOSED, Fact
from likelier.counting.units import outcomes
from likelier.experiments import records
from likelier.experiments.catalog import Scope
from likelier.store import Database
from likelier.store.tables.counts import beta_states
from likelier.store.tables.log import batches, events, refusals

EVENTS_READ = 5000
CONVERSIONS_CHECKED = 300

Miss = Literal["no_metric", "no_exposure", "before_exposure", "conflicted", "out_of_time"]


class Refusal(NamedTuple):
    source: str
    sender: str
    field: str
    message: str
    times: int
    latest: datetime


class Unmatched(NamedTuple):
    metric: str
    why: Miss
    conversions: int
    of: int  # the conversions checked on this metric
    unit: str  # of the latest
    latest: datetime
    similar_metric: str | None


class Matching(NamedTuple):
    checked: int
    unmatched: list[Unmatched]

    @property
    def matched(self) -> int:
        return self.checked - sum(each.conversions for each in self.unmatched)


def latest_refusals(database: Database, limit: int, offset: int = 0) -> list[Refusal]:
    """Those with the same sender and cause are one row, so a noisy client hides no other."""
    same = refusals.c.source, refusals.c.sender, refusals.c.field, refusals.c.message
    query = select(*same, func.count(), func.max(refusals.c.at)).group_by(*same)
    query = query.order_by(func.max(refusals.c.id).desc()).limit(limit).offset(offset)
    with database.read() as connection:
        return [Refusal(*row) for row in connection.execute(query)]


def match_latest_conversions(database: Database) -> Matching:
    with database.read() as connection:
        conversions = _latest_conversions(connection)
        exposures = _exposures(connection, {event.unit for event in conversions})
        ids = {fact.experiment_id for seen in exposures.values() for fact in seen}
        scopes = {each.id: Scope.of(each) for each in records.by_ids(connection, ids)}
        metrics = set(connection.scalars(select(beta_states.c.metric).distinct()))
    missed: dict[tuple[str, Miss], list[Fact]] = defaultdict(list)
    for conversion in facts.facts_of(conversions):
        if conversion.name not in metrics:
            missed[conversion.name, "no_metric"].append(conversion)
        elif why := _miss(conversion, exposures[conversion.unit], scopes):
            missed[conversion.name, why].append(conversion)
    checked = Counter(event.metric for event in conversions)
    unmatched = [
        Unmatched(
            metric,
            why,
            len(found),
            checked[metric],
            found[0].unit,
            clock.from_micros(found[0].time),
            _similar(metric, metrics) if why == "no_metric" else None,
        )
        for (metric, why), found in missed.items()
    ]
    return Matching(len(conversions), sorted(unmatched, key=lambda each: -each.conversions))


def _latest_conversions(connection: Connection) -> list[Event]:
    """Newest first. An import's are left out: each came with its exposure."""
    key = events.c.batch_id, events.c.position
    end = select(events).order_by(*(column.desc() for column in key)).limit(EVENTS_READ).subquery()
    counts_from = select(batches.c.void_below).where(
        batches.c.id == end.c.batch_id, batches.c.experiment_id.is_(None)
    )
    query = (
        select(end)
        .where(end.c.type == "conversion", end.c.position >= counts_from.scalar_subquery())
        .order_by(end.c.batch_id.desc(), end.c.position.desc())
        .limit(CONVERSIONS_CHECKED)
    )
    return read_events(connection, query)


def _exposures(connection: Connection, units: set[str]) -> dict[str, list[Fact]]:
    """For each unit, the exposures of all the ids of the same person."""
    known = facts.load(connection, units, [])
    owners = {unit: identity.owner(unit, known) for unit in units}
    known |= identity.relatives(connection, set(owners.values()), units, known, [])
    return {
        unit: [fact for fact in of_person if fact.kind == EXPOSED]
        for unit, of_person in zip(owners, identity.by_person(owners.values(), known), strict=True)
    }


def _miss(conversion: Fact, exposures: Sequence[Fact], scopes: Mapping[int, Scope]) -> Miss | None:
    """Why no experiment counts it, asked of the rule that does the counting."""
    relevant = [
        fact
        for fact in exposures
        if conversion.name in (scope := scopes[fact.experiment_id]).windows
        and conversion.experiment_id in (fact.experiment_id, *([] if scope.isolated else [None]))
    ]
    if not relevant:
        return "no_exposure"
    found = outcomes([[*relevant, conversion]], scopes)
    marks = [mark for outcome in found for mark in outcome.conversions]
    if any(success or held for _, success, _, held in marks):
        return None
    if marks:
        return "before_exposure"
    return "conflicted" if any(outcome.variant is None for outcome in found) else "out_of_time"


def _similar(metric: str, metrics: Collection[str]) -> str | None:
    by_folded = {each.casefold(): each for each in metrics}
    close = get_close_matches(metric.casefold(), by_folded, n=1, cutoff=0.75)
    return by_folded[close[0]] if close else None
