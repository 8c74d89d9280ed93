"""Keeps the correction of a client's clock from putting a conversion before its exposure.

A request's skew is measured as the time of arrival less the time of sending, so it includes the
time in transit. An exposure in a slow request can thus land after a conversion that the client
stamped later. Whichever of the two arrives second is then given the time of the other.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter

from sqlalchemy import Connection, select

from likelier import clock
from likelier.counting import facts, identity
from likelier.counting.event import Event
from likelier.counting.facts import CONVERTED, EXPOSED, Fact, FactsByUnit
from likelier.experiments.catalog import Catalog, Scope
from likelier.ingest.admit import Admitted
from likelier.store.bulk import among, insert_rows
from likelier.store.tables.skews import skews

# Skews that differ by more than this are those of different clocks.
MAX_TRANSIT = 15 * 60 * clock.SECOND
# How early a client's rounding can make a conversion, against an exposure timed by the server.
MAX_ROUNDING = clock.SECOND


def keep_order(
    connection: Connection, catalog: Catalog, admitted: Sequence[Admitted]
) -> FactsByUnit | None:
    """Call it with the units locked, once the events have their batches and before they count.

    Returns their units' facts if it read them, so that counting need not read them again.
    """
    new = {
        each.events[0].batch_id: each.submission.skew
        for each in admitted
        if each.events and each.submission.skew is not None
    }
    if not new:
        return None
    insert_rows(connection, skews, list(new.items()))
    events = [event for each in admitted for event in each.events]
    units = ({event.unit for event in events} | {event.alias for event in events}) - {None}
    known = facts.load(connection, units, catalog.metrics)
    people = _people(connection, catalog, events, units, known)
    if pairs := [pair for person in people for pair in _reversed(person, catalog.scopes)]:
        _reorder(connection, catalog, pairs, [e for e in events if e.batch_id in new])
    return known


def _reorder(
    connection: Connection, catalog: Catalog, pairs: list[tuple[Fact, Fact]], events: list[Event]
) -> None:
    batches = {fact.batch_id for pair in pairs for fact in pair}
    query = select(skews).where(among(skews.c.batch_id, batches))
    skew_of = {row.batch_id: row.skew for row in connection.execute(query)}
    movable = {(e.batch_id, e.position): e for e in events}
    for exposure, conversion in pairs:
        if not _stamped_in_order(exposure, conversion, skew_of):
            continue
        if event := movable.get((conversion.batch_id, conversion.position)):
            event.time = max(event.time, exposure.time)
        elif event := movable.get((exposure.batch_id, exposure.position)):
            start = catalog.scopes[exposure.experiment_id].start
            event.time = min(event.time, max(conversion.time, start))


def _people(
    connection: Connection,
    catalog: Catalog,
    events: list[Event],
    units: set[str],
    stored: FactsByUnit,
) -> Iterable[list[Fact]]:
    """The facts, old and new, of those whom these events name and who could be out of order."""
    linked = identity.has_links(stored.values()) or any(event.alias for event in events)
    if not linked:
        # One request has one skew, so a new unit that only one batch names is in order.
        last = {event.unit: event.batch_id for event in events}
        again = stored.keys() | {e.unit for e in events if e.batch_id != last[e.unit]}
        events = [event for event in events if event.unit in again]
    known = {unit: list(of_unit) for unit, of_unit in stored.items()}
    for fact in facts.facts_of(events):
        known.setdefault(fact.unit, []).append(fact)
    if not linked:
        return known.values()
    people = {identity.owner(unit, known) for unit in units}
    others = identity.relatives(connection, people, units, known, catalog.metrics)
    return identity.by_person(people, known | others)


def _reversed(person: list[Fact], scopes: Mapping[int, Scope]) -> Iterator[tuple[Fact, Fact]]:
    """Each first exposure, with each conversion of another batch that is shortly before it."""
    if len(person) == 1:
        return
    first = {
        fact.experiment_id: fact
        for fact in sorted(person, key=attrgetter("time"), reverse=True)
        if fact.kind == EXPOSED and fact.time >= scopes[fact.experiment_id].start
    }
    for exposure in first.values():
        for fact in person:
            early = fact.kind >= CONVERTED and 0 < exposure.time - fact.time <= MAX_TRANSIT
            if early and fact.batch_id != exposure.batch_id:
                yield exposure, fact


def _stamped_in_order(exposure: Fact, conversion: Fact, skew_of: Mapping[int, int]) -> bool:
    if conversion.batch_id not in skew_of:
        return False
    early = exposure.time - conversion.time
    if exposure.batch_id not in skew_of:
        return early <= MAX_ROUNDING
    return early <= skew_of[exposure.batch_id] - skew_of[conversion.batch_id] <= MAX_TRANSIT
