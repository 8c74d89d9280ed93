"""A dry run: counts events in a scratch database, exactly as the real one would."""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import closing

from likelier import clock
from likelier.counting import counter
from likelier.decisions.documents import Excluded
from likelier.decisions.observe import observe
from likelier.event_log.event import Event
from likelier.experiments import records
from likelier.experiments.model import DataKind, Experiment
from likelier.files.imports.summary import Counted
from likelier.ingest.long_batch import LongBatch
from likelier.stats.inputs import MetricCounts
from likelier.store import Database


def count_apart(
    experiment: Experiment, metrics: Sequence[str], kind: DataKind, events: Iterable[Event]
) -> tuple[Counted, Excluded]:
    with (
        tempfile.TemporaryDirectory(prefix="likelier-dry-run-") as folder,
        closing(Database.open(f"sqlite:///{folder}/scratch.db")) as scratch,
    ):
        with closing(LongBatch(scratch, experiment.id, "")) as batch:
            with scratch.write_exclusive() as connection:
                records.save(connection, experiment)
                batch.begin(connection, "", kind, ())
            batch.write(events)
            with batch.finish():
                pass
        counter.catch_up(scratch, None)
        with scratch.read() as connection:
            [observation] = observe(connection, [experiment], clock.now())
    counted = {
        metric.key: {
            variant: (counts.successes, counts.successes + counts.failures)
            for variant, counts in zip(experiment.variant_keys, metric.counts, strict=True)
        }
        for metric in observation.observed.metrics
        if isinstance(metric, MetricCounts)
    }
    return {metric: counted[metric] for metric in metrics}, observation.excluded
