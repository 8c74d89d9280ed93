"""When the conversions that a unit has set aside are needed after all.

One more conversion counts the same without them, unless it seems to be its person's first success.
An exposure or a link can change what each of them counts as.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection

from likelier.counting import facts
from likelier.counting.facts import CONVERTED, Fact
from likelier.counting.units import outcomes
from likelier.experiments.catalog import Scope


def complete(
    connection: Connection,
    scopes: Mapping[int, Scope],
    people: Iterable[tuple[list[Fact], list[Fact]]],
    new: Sequence[Fact],
) -> None:
    """Adds them to a person's facts before and after a change, wherever they could bear on it."""
    unsure = [
        person
        for person in people
        if max(map(len, person)) >= facts.CROWD
        and _standing(person[0], scopes) != _standing(person[1], scopes)
    ]
    if not unsure:
        return
    units = {fact.unit for person in unsure for side in person for fact in side}
    stored = facts.load(connection, units, None)
    for person in unsure:
        for side in person:
            ids = {fact.unit for fact in side}
            side += (f for u in ids for f in stored.get(u, ()) if f.repeat and f.kind >= CONVERTED)
    # The latest stays in sight, so that the next one need not seem to be the first success.
    converted = (fact for fact in new if fact.kind >= CONVERTED and fact.unit in units)
    in_order = sorted(converted, key=lambda fact: fact.time)
    for fact in {(f.unit, f.kind, f.experiment_id, f.name): f for f in in_order}.values():
        fact.repeat = False


def _standing(person: list[Fact], scopes: Mapping[int, Scope]) -> object:
    """Their exposures and links, and the trials in which they have succeeded."""
    successes = Counter(
        (outcome.experiment_id, metric)
        for outcome in outcomes([person], scopes).elements()
        for metric, success, _, _ in outcome.conversions
        if success
    )
    return {fact.key for fact in person if fact.kind < CONVERTED and not fact.repeat}, successes
