"""Which ids are one person.

An id that exactly one unit has claimed as its alias belongs to that unit. Any other id belongs to
itself. Links are one hop: an alias of an alias is not followed.
"""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection

from likelier.counting import facts
from likelier.counting.facts import CLAIMED_BY, CLAIMS, Fact, FactsByUnit


def owner(unit: str, known: FactsByUnit) -> str:
    claimant = None
    for fact in known.get(unit, ()):
        if fact.kind == CLAIMED_BY:
            if claimant not in (None, fact.name):
                return unit
            claimant = fact.name
    return claimant or unit


def has_links(known: Iterable[Iterable[Fact]]) -> bool:
    return any(CLAIMED_BY <= fact.kind <= CLAIMS for of_unit in known for fact in of_unit)


def by_person(people: Iterable[str], known: FactsByUnit) -> list[list[Fact]]:
    """Each person's facts, from all of their ids. `known` must cover their `relatives`."""
    return [
        [
            fact
            for unit in _claims([person], known) | {person}
            if owner(unit, known) == person
            for fact in known.get(unit, ())
        ]
        for person in people
    ]


def relatives(
    connection: Connection,
    people: set[str],
    loaded: set[str],
    known: FactsByUnit,
    metrics: Collection[str] | None,
) -> FactsByUnit:
    """The facts of these people's ids, beyond the `loaded` ones whose facts are `known`."""
    found = facts.load(connection, people - loaded, metrics)
    aliases = _claims(people, known | found) - people - loaded
    return found | facts.load(connection, aliases, metrics)


def _claims(people: Iterable[str], known: FactsByUnit) -> set[str]:
    return {fact.name for unit in people for fact in known.get(unit, ()) if fact.kind == CLAIMS}
