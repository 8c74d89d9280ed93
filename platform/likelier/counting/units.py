"""The rule for unit events: what one person's facts count as."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from likelier import clock
from likelier.counting.facts import CONVERTED, EXPOSED, HELD, Fact
from likelier.experiments.catalog import Scope


class Outcome(NamedTuple):
    """How a person counts in one experiment."""

    experiment_id: int
    variant: str | None  # None for a unit that saw two variants, and so counts in neither
    time: int  # of the first exposure, to the second for a window and otherwise to the hour
    reassigned: bool  # another of the person's ids saw another variant
    # For each metric with conversions: its key, whether one counts, how many came before the
    # exposure, and how many are held as junk.
    conversions: tuple[tuple[str, bool, int, int], ...]


def outcomes(people: Iterable[Sequence[Fact]], scopes: Mapping[int, Scope]) -> Counter[Outcome]:
    found = []
    steps: dict[int, int] = {}
    for facts in people:
        exposures: dict[tuple[int, str], list[Fact]] = {}
        conversions = []
        for fact in facts:
            if fact.kind >= CONVERTED:
                conversions.append(fact)
            elif fact.kind == EXPOSED and (scope := scopes.get(fact.experiment_id)):
                counted = scope.start <= fact.time <= scope.end and fact.name in scope.variants
                if counted:
                    trial = fact.experiment_id, fact.unit if scope.isolated else ""
                    exposures.setdefault(trial, []).append(fact)
        for (experiment_id, _), seen in exposures.items():
            scope = scopes[experiment_id]
            if not (step := steps.get(experiment_id)):
                windowed = any(window is not None for window in scope.windows.values())
                step = steps[experiment_id] = clock.SECOND if windowed else clock.HOUR
            first, reassigned = seen[0], False
            if len(seen) > 1:
                first = min(seen, key=lambda fact: (fact.time, fact.unit))
                elsewhere = {fact.unit for fact in seen if fact.name != first.name}
                if first.unit in elsewhere:
                    found.append((experiment_id, None, 0, False, ()))
                    continue
                # Dropping people with several ids would drop mostly those who sign in to buy.
                reassigned = bool(elsewhere)
            marks = _conversions(first, conversions, scope) if conversions else ()
            time = first.time - first.time % step
            found.append((experiment_id, first.name, time, reassigned, marks))  # type: ignore[arg-type]
    return Counter({Outcome(*outcome): people for outcome, people in Counter(found).items()})


def _conversions(
    exposure: Fact, conversions: Sequence[Fact], scope: Scope
) -> tuple[tuple[str, bool, int, int], ...]:
    marks: dict[str, tuple[str, bool, int, int]] = {}
    for fact in conversions:
        metric = fact.name
        if metric not in scope.windows or not scope.start <= fact.time <= scope.end:
            continue
        if scope.isolated:
            if fact.experiment_id != exposure.experiment_id or fact.unit != exposure.unit:
                continue
        elif fact.experiment_id not in (None, exposure.experiment_id):
            continue
        delay, window = fact.time - exposure.time, scope.windows[metric]
        if window is not None and delay > window:
            continue
        _, success, early, held = marks.get(metric) or (metric, False, 0, 0)
        if delay < 0:
            early += 1
        elif fact.kind == HELD:
            held += 1
        else:
            success = True
        marks[metric] = metric, success, early, held
    return tuple(marks.values())
