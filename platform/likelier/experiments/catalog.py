"""All experiments in memory, in the form that counting asks about for every event."""

from collections.abc import Iterable, Mapping

import msgspec
from sqlalchemy import Connection

from likelier import clock
from likelier.experiments import records
from likelier.experiments.model import Experiment

NEVER = 2**63 - 1


class Scope(msgspec.Struct, frozen=True):
    """Which events an experiment counts. When this changes, its counts must be rebuilt."""

    start: int
    end: int
    variants: frozenset[str]
    windows: Mapping[str, int | None]  # by metric
    isolated: bool

    @classmethod
    def of(cls, experiment: Experiment) -> "Scope":
        start = clock.to_micros(experiment.starts_at) if experiment.starts_at else 0
        return cls(
            start=NEVER if experiment.status == "draft" else start,
            end=clock.to_micros(experiment.ends_at) if experiment.ends_at else NEVER,
            variants=frozenset(experiment.variant_keys),
            windows={
                metric.key: round(hours * clock.HOUR) if (hours := metric.window_hours) else None
                for metric in experiment.metrics
            },
            isolated=experiment.imported,
        )


class Catalog:
    """Immutable, so threads can share one."""

    def __init__(self, edited: Iterable[Experiment] = (), earlier: "Catalog | None" = None) -> None:
        self.by_key: dict[str, Experiment] = dict(earlier.by_key) if earlier else {}
        self.scopes: dict[int, Scope] = dict(earlier.scopes) if earlier else {}
        self.revision: int = earlier.revision if earlier else 0
        for experiment in edited:
            self.by_key[experiment.key] = experiment
            self.scopes[experiment.id] = Scope.of(experiment)
            self.revision = max(self.revision, experiment.revision)
        self.metrics = frozenset(key for scope in self.scopes.values() for key in scope.windows)

    def refreshed(self, connection: Connection) -> "Catalog":
        edited = records.edited_since(connection, self.revision)
        return Catalog(edited, self) if edited else self
