"""Counts, or changes to counts, gathered in memory and then added to SQL at once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, select

from likelier import clock
from likelier.counting import totals
from likelier.counting.event import KIND_OF, Event
from likelier.counting.units import Outcome
from likelier.experiments.catalog import Scope
from likelier.store.bulk import Merge, merge_rows, without_waiting
from likelier.store.tables.counts import beta_states, progress, timed_counts

DAY, HOUR = 86_400, 3600
SPANS = (DAY, HOUR)
WINDOW_SPANS = (DAY, HOUR, 60, 1)  # a look can cut at any second and still sum few rows

KINDS = tuple(dict.fromkeys(KIND_OF.values()))
EXCLUSIONS = ("conflicted", "reassigned", "junk", "before_exposure", "outside_period")

_STATE = ("successes", "failures", "junk")
_TIMED = ("successes", "failures")
_PROGRESS = (*KINDS, *EXCLUSIONS)
_MERGE_PROGRESS: dict[str, Merge] = {"version": "add", "latest_time": "greatest"}
_MERGE_PROGRESS.update(dict.fromkeys(_PROGRESS, "add"))

Cells = dict[tuple[Any, ...], list[int]]


class Tally:
    def __init__(self, scopes: Mapping[int, Scope]) -> None:
        self.scopes = scopes
        self.states: Cells = defaultdict(lambda: [0, 0, 0])
        self.timed: Cells = defaultdict(lambda: [0, 0])
        self.progress: dict[int, Counter[str]] = defaultdict(Counter)
        self.latest_time = 0

    def add_events(self, events: Sequence[Event], sign: int = 1) -> None:
        """All that an event counts for whatever other events there are."""
        kinds = Counter([(event.experiment_id, event.type) for event in events])
        for (experiment_id, event_type), number in kinds.items():
            if experiment_id is not None:
                self.progress[experiment_id][KIND_OF[event_type]] += sign * number
        for event in events:
            if event.time > self.latest_time:
                self.latest_time = event.time
            if event.experiment_id is None:
                continue
            scope = self.scopes[event.experiment_id]
            if not scope.start <= event.time <= scope.end:
                self.progress[event.experiment_id]["outside_period"] += sign
            elif event.type == "counts":
                series = event.experiment_id, event.metric, event.variant
                self._add_trials(series, event.time, event.successes, event.failures, sign, SPANS)
            elif event.junk and event.type == "exposure":
                self.progress[event.experiment_id]["junk"] += sign

    def add_totals(self, series: totals.Series, events: Iterable[Event], sign: int = 1) -> None:
        scope = self.scopes[series[0]]
        counted = (event for event in events if scope.start <= event.time <= scope.end)
        for time, successes, failures in totals.steps(counted):
            self._add_trials(series, time, successes, failures, sign, SPANS)

    def add_outcomes(self, outcomes: Mapping[Outcome, int]) -> None:
        for (experiment_id, variant, time, reassigned, conversions), people in outcomes.items():
            excluded = self.progress[experiment_id]  # even if nothing changes, latest_time may
            if not people:
                continue
            if variant is None:
                excluded["conflicted"] += people
                continue
            excluded["reassigned"] += people * reassigned
            succeeded = set()
            for metric, success, early, held in conversions:
                excluded["before_exposure"] += people * early
                excluded["junk"] += people * held
                self.states[experiment_id, metric, variant][2] += people * held
                if success:
                    succeeded.add(metric)
            for metric, window in self.scopes[experiment_id].windows.items():
                success = metric in succeeded
                spans = SPANS if window is None else WINDOW_SPANS
                series = experiment_id, metric, variant
                self._add_trials(series, time, success, not success, people, spans)

    def subtract_stored(self, connection: Connection, experiment_id: int) -> None:
        """After a full recount, this leaves what the stored counts are wrong by."""
        for table, names, cells in (
            (beta_states, _STATE, self.states),
            (timed_counts, _TIMED, self.timed),
        ):
            stored = select(*table.primary_key, *(table.c[name] for name in names))
            for row in connection.execute(stored.where(table.c.experiment_id == experiment_id)):
                cell = cells[tuple(row[: -len(names)])]
                for index, number in enumerate(row[-len(names) :]):
                    cell[index] -= number
        counters = select(*(progress.c[name] for name in _PROGRESS))
        row = connection.execute(counters.where(progress.c.experiment_id == experiment_id)).one()
        self.progress[experiment_id].subtract(row._asdict())

    def describe(self) -> Iterator[str]:
        """Each count that is not zero, in words."""
        for _, metric, variant, *numbers in _rows(self.states):
            for name, number in zip(_STATE, numbers, strict=True):
                if number:
                    yield f"{name} of {variant!r} on {metric!r}: {number:+,}"
        if rows := _rows(self.timed):
            yield f"{len(rows):,} of the counts by time"
        for counters in self.progress.values():
            yield from (f"{name}: {number:+,}" for name, number in counters.items() if number)

    def store(self, connection: Connection) -> None:
        states, timed = _rows(self.states), _rows(self.timed)
        counts_changed = {row[0] for row in states} | {row[0] for row in timed}
        rows = []
        for experiment_id in sorted(counts_changed | self.progress.keys()):
            counters = self.progress[experiment_id]
            changed = experiment_id in counts_changed or any(counters[name] for name in EXCLUSIONS)
            numbers = (counters[name] for name in _PROGRESS)
            rows.append((experiment_id, int(changed), self.latest_time, *numbers))
        # First and in order: whoever has an experiment's row here has its other rows too.
        with without_waiting(connection):
            merge_rows(connection, progress, rows, _MERGE_PROGRESS)
            merge_rows(connection, beta_states, states, dict.fromkeys(_STATE, "add"))
            merge_rows(connection, timed_counts, timed, dict.fromkeys(_TIMED, "add"))

    def _add_trials(
        self,
        series: totals.Series,
        time: int,
        successes: int,
        failures: int,
        times: int,
        spans: tuple[int, ...],
    ) -> None:
        experiment_id, metric, variant = series
        scope = self.scopes[experiment_id]
        if metric not in scope.windows or variant not in scope.variants:
            return  # logged under an earlier definition
        second = time // clock.SECOND
        cells = [self.timed[experiment_id, metric, s, second - second % s, variant] for s in spans]
        for cell in (self.states[series], *cells):
            cell[0] += successes * times
            cell[1] += failures * times


def _rows(cells: Cells) -> list[tuple[Any, ...]]:
    return [(*key, *numbers) for key, numbers in cells.items() if any(numbers)]
