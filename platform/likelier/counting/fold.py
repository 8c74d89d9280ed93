"""Keeps the counts equal to the log as events are added to it or voided.

For each person touched, it subtracts what their facts counted as before and adds what they count
as after. So the counts depend on the set of events alone, never on their order or batching.
"""

from collections.abc import Collection, Iterable, Sequence
from operator import attrgetter

from msgspec.structs import replace
from sqlalchemy import Connection

from likelier.counting import crowds, facts, identity, totals
from likelier.counting.event import Event
from likelier.counting.facts import EXPOSED, Fact, FactsByUnit
from likelier.counting.tally import Tally
from likelier.counting.units import outcomes
from likelier.experiments.catalog import Catalog
from likelier.store import Database
from likelier.store.bulk import delete_rows, insert_rows
from likelier.store.tables.counts import unit_facts


class ContendedError(Exception):
    """An alias led to a unit that another transaction holds. Try again, holding all units."""


def fold(
    database: Database,
    connection: Connection,
    catalog: Catalog,
    added: Sequence[Event] = (),
    removed: Sequence[Event] = (),
    known: FactsByUnit | None = None,
) -> Tally:
    """Call it with the events' units locked, and before changing the log.

    `known` is the added events' units' facts on all metrics, if the caller has read them.
    Store the tally last, since that locks rows which every other writer wants.
    """
    tally = Tally(catalog.scopes)
    tally.add_events(added)
    tally.add_events(removed, -1)
    _fold_totals(connection, tally, added, removed)
    new, gone = list(facts.facts_of(added)), list(facts.facts_of(removed))
    if new or gone:
        _fold_units(database, connection, catalog, tally, new, gone, known)
    return tally


def _fold_totals(
    connection: Connection, tally: Tally, added: Sequence[Event], removed: Sequence[Event]
) -> None:
    new, gone = totals.by_series(added), totals.by_series(removed)
    for series in new.keys() | gone.keys():
        earliest = min(event.time for event in (*new[series], *gone[series]))
        before = totals.neighbours(connection, series, earliest)
        voided = {(event.batch_id, event.position) for event in gone[series]}
        kept = [event for event in before if (event.batch_id, event.position) not in voided]
        tally.add_totals(series, before, -1)
        tally.add_totals(series, kept + new[series])


def _fold_units(
    database: Database,
    connection: Connection,
    catalog: Catalog,
    tally: Tally,
    new: list[Fact],
    gone: list[Fact],
    before: FactsByUnit | None,
) -> None:
    touched = {fact.unit for fact in new} | {fact.unit for fact in gone}
    # Metrics that are left out are missing from both sides, and cancel.
    metrics = None if gone else _metrics_affected(new, catalog)
    if before is None:
        before = facts.load(connection, touched, metrics)
    after = {unit: list(known) for unit, known in before.items()}
    if gone:
        new += _remove(connection, after, gone)
    facts.mark_repeats(new, after, catalog.scopes)
    for fact in new:
        after.setdefault(fact.unit, []).append(fact)

    people_before, people_after = [before.get(unit) or [] for unit in after], list(after.values())
    if identity.has_links(people_before + people_after):
        people = {identity.owner(unit, known) for unit in touched for known in (before, after)}
        if not database.try_lock_units(connection, people - touched):
            raise ContendedError
        others = identity.relatives(connection, people, touched, after, metrics)
        people_before = identity.by_person(people, before | others)
        people_after = identity.by_person(people, after | others)

    if not gone:  # or all their facts are loaded already
        crowds.complete(
            connection, catalog.scopes, zip(people_before, people_after, strict=True), new
        )
    change = outcomes(people_after, catalog.scopes)
    change.subtract(outcomes(people_before, catalog.scopes))
    tally.add_outcomes(change)
    latest = max((fact.time for known in people_after for fact in known), default=0)
    tally.latest_time = max(tally.latest_time, latest)
    insert_rows(connection, unit_facts, sorted(new, key=attrgetter("unit")))


def _metrics_affected(new: Iterable[Fact], catalog: Catalog) -> Collection[str]:
    metrics: set[str] = set()
    for kind, experiment_id, name in {(fact.kind, fact.experiment_id, fact.name) for fact in new}:
        if kind == EXPOSED:
            metrics.update(catalog.scopes[experiment_id].windows)
        elif kind < facts.CONVERTED:
            return catalog.metrics
        elif name in catalog.metrics:
            metrics.add(name)
    return metrics


def _remove(connection: Connection, known: FactsByUnit, gone: Iterable[Fact]) -> list[Fact]:
    """Deletes facts, and returns their units' repeats, which may be redundant no longer."""
    voided = {(fact.batch_id, fact.position) for fact in gone}
    deleted, repeats = [], []
    for unit, of_unit in known.items():
        kept = known[unit] = []
        for fact in of_unit:
            is_voided = (fact.batch_id, fact.position) in voided
            if not (is_voided or fact.repeat):
                kept.append(fact)
                continue
            deleted.append(fact.key)
            if not is_voided:
                repeats.append(replace(fact, repeat=False))
    delete_rows(connection, unit_facts, deleted)
    return repeats
