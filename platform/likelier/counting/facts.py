"""What is known of each unit: the log's unit events, filed by unit."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from operator import attrgetter
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, false, select

from likelier.counting.event import Event
from likelier.experiments.catalog import NEVER, Scope
from likelier.store.bulk import among
from likelier.store.tables.counts import unit_facts

# An alias event is filed under both of its ids. HELD is a conversion judged to be junk.
EXPOSED, CLAIMED_BY, CLAIMS, CONVERTED, HELD = range(5)

# A unit's conversions on one metric past this many are set aside as repeats, so that a client
# which sends them all under one id cannot make each cost more than the last. Having this many
# is the sign that there may be more, so raising it needs a migration.
CROWD = 100


class Fact(msgspec.Struct, array_like=True, gc=False):
    """A row of the `unit_facts` table."""

    unit: str
    repeat: bool
    batch_id: int
    position: int
    kind: int
    experiment_id: Any
    name: str
    time: int

    @property
    def key(self) -> tuple[str, bool, int, int]:
        return self.unit, self.repeat, self.batch_id, self.position


FactsByUnit = dict[str, list[Fact]]

_ALL = select(unit_facts).where(among(unit_facts.c.unit, bindparam("units")))
_RELEVANT = _ALL.where(
    unit_facts.c.repeat == false(),
    (unit_facts.c.kind < CONVERTED) | among(unit_facts.c.name, bindparam("metrics")),
)


def facts_of(events: Iterable[Event]) -> Iterator[Fact]:
    for event in events:
        unit, batch, position, time = event.unit, event.batch_id, event.position, event.time
        if event.type == "exposure" and not event.junk:
            experiment = event.experiment_id
            yield Fact(unit, False, batch, position, EXPOSED, experiment, event.variant, time)
        elif event.type == "conversion":
            kind = HELD if event.junk else CONVERTED
            yield Fact(unit, False, batch, position, kind, event.experiment_id, event.metric, time)
        elif event.type == "alias" and event.alias != unit:
            yield Fact(event.alias, False, batch, position, CLAIMED_BY, None, unit, time)
            yield Fact(unit, False, batch, position, CLAIMS, None, event.alias, time)


def load(
    connection: Connection, units: Collection[str], metrics: Collection[str] | None
) -> FactsByUnit:
    """The facts that bear on these metrics or, for None, all of them, repeats too."""
    found: FactsByUnit = defaultdict(list)
    if units:
        query = _ALL if metrics is None else _RELEVANT
        given = {"units": sorted(units), "metrics": metrics}  # in the index's order
        for row in connection.execute(query, given).all():
            found[row[0]].append(Fact(*row))
    return dict(found)


def mark_repeats(new: Iterable[Fact], known: FactsByUnit, scopes: Mapping[int, Scope]) -> None:
    """Marks each new fact that an earlier one makes redundant.

    Only an exposure from `starts_at` on makes others redundant, and once there is one,
    `starts_at` is fixed. An id with two claimants links to none, so a third changes nothing.
    A conversion is only set aside: an exposure that arrives late can fall between any two.
    """
    earliest: dict[tuple[str, int, Any, str], int] = {}
    claimants: dict[str, int] = {}
    conversions: dict[tuple[str, str], int] = defaultdict(int)
    standing = [fact for facts in known.values() for fact in facts if not fact.repeat]
    for facts, are_new in ((standing, False), (sorted(new, key=attrgetter("time")), True)):
        for fact in facts:
            if fact.kind >= CONVERTED:
                conversions[fact.unit, fact.name] += 1
                fact.repeat = are_new and conversions[fact.unit, fact.name] > CROWD
                continue
            same = fact.unit, fact.kind, fact.experiment_id, fact.name
            is_link = fact.kind != EXPOSED
            time = 0 if is_link else fact.time
            shared = fact.kind == CLAIMED_BY and claimants.get(fact.unit) == 2
            if shared or time >= earliest.get(same, NEVER):
                fact.repeat = are_new
            elif is_link or time >= scopes[fact.experiment_id].start:
                earliest[same] = time
                if fact.kind == CLAIMED_BY:
                    claimants[fact.unit] = claimants.get(fact.unit, 0) + 1
