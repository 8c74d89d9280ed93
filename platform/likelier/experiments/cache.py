"""All experiments in memory, for checking events against."""

from collections.abc import Iterable

from sqlalchemy import Connection

from likelier.experiments import records
from likelier.experiments.model import DataKind, Experiment


class ExperimentCache:
    """Immutable, so threads can share one."""

    def __init__(
        self, edited: Iterable[Experiment] = (), earlier: "ExperimentCache | None" = None
    ) -> None:
        self.by_key: dict[str, Experiment] = dict(earlier.by_key) if earlier else {}
        self.variants: dict[str, frozenset[str]] = dict(earlier.variants) if earlier else {}
        self.data_kinds: dict[int, DataKind | None] = dict(earlier.data_kinds) if earlier else {}
        self.revision: int = earlier.revision if earlier else 0
        for experiment in edited:
            self.by_key[experiment.key] = experiment
            self.variants[experiment.key] = frozenset(experiment.variant_keys)
            self.data_kinds[experiment.id] = experiment.data_kind
            self.revision = max(self.revision, experiment.revision)

    def refreshed(self, connection: Connection) -> "ExperimentCache":
        edited = records.edited_since(connection, self.revision)
        return ExperimentCache(edited, self) if edited else self
