"""A dry run: counts events in memory, by the rules that count the log."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from likelier.counting import totals
from likelier.counting.event import Event
from likelier.counting.facts import facts_of
from likelier.counting.tally import Tally
from likelier.counting.units import outcomes
from likelier.decisions.documents import Excluded
from likelier.experiments.catalog import Scope
from likelier.experiments.model import Experiment
from likelier.files.imports.summary import Counted

_CHUNK = 5000


def count(
    experiment: Experiment, metrics: Sequence[str], events: Iterable[Event]
) -> tuple[Counted, Excluded]:
    """`events` come sorted by unit."""
    tally = Tally({experiment.id: Scope.of(experiment)})
    for chunk in _whole_units(events):
        tally.add_events(chunk)
        for series, running in totals.by_series(chunk).items():
            tally.add_totals(series, running)
        people = (list(facts) for _, facts in groupby(facts_of(chunk), attrgetter("unit")))
        tally.add_outcomes(outcomes(people, tally.scopes))
    counted: Counted = {metric: {} for metric in metrics}
    for metric in metrics:
        for variant in experiment.variant_keys:
            successes, failures, _ = tally.states[experiment.id, metric, variant]
            counted[metric][variant] = successes, successes + failures
    left_out = tally.progress[experiment.id]
    return counted, Excluded(*(left_out[why] for why in Excluded.__struct_fields__))


def _whole_units(events: Iterable[Event]) -> Iterator[list[Event]]:
    """Totals have no unit, and so stay together too."""
    chunk: list[Event] = []
    for event in events:
        if len(chunk) >= _CHUNK and event.unit != chunk[-1].unit:
            yield chunk
            chunk = []
        chunk.append(event)
    yield chunk
