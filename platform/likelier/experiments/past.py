"""What finished experiments teach about the next one.

Those are the stopped ones, which imported ones are too. Each one's latest stored look speaks for
it, unless that look is blocked.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean, variance
from weakref import WeakKeyDictionary

import msgspec
from sqlalchemy import Connection, func, select

from likelier.experiments import records
from likelier.experiments.model import Experiment, Prior
from likelier.stats.inputs import MIN_HISTORY, LiftPrior
from likelier.stats.results import Verdict
from likelier.store import Database
from likelier.store.tables.experiments import experiments
from likelier.store.tables.looks import results

MOST_TRIALS = 100  # that a suggested prior is worth
_RECENT = 5  # experiments behind a metric's past rate, since rates drift

_STOPPED = select().select_from(experiments.join(results)).where(experiments.c.status == "stopped")
# No experiment starts again, and these numbers only rise, so equal sums mean no change.
_STAMP = _STOPPED.add_columns(
    func.count(), func.sum(results.c.version + results.c.number + experiments.c.revision)
)
_DOCUMENTS = _STOPPED.add_columns(experiments.c.document, results.c.document).order_by(
    experiments.c.id.desc()
)


class VariantCounts(msgspec.Struct, frozen=True):
    key: str
    successes: int
    failures: int

    @property
    def trials(self) -> int:
        return self.successes + self.failures


class _MetricCounts(msgspec.Struct, frozen=True):
    key: str
    variants: tuple[VariantCounts, ...]


class _Look(msgspec.Struct, frozen=True):
    """The little of a results document that is learnt from."""

    verdict: Verdict
    leader: str | None
    metrics: tuple[_MetricCounts, ...]


class Finished(msgspec.Struct, frozen=True):
    experiment: Experiment
    look: _Look

    @property
    def variants(self) -> tuple[VariantCounts, ...]:
        """On the deciding metric, control first."""
        return self.look.metrics[0].variants


class Suggestion(msgspec.Struct, frozen=True):
    """A metric's control rate in its latest experiments, and a weak prior around that."""

    rate: float
    prior: Prior
    experiments: int


class Past:
    """The history at one moment. Each lesson is worked out once, when first asked for."""

    def __init__(self, stopped: Sequence[Finished]) -> None:
        self.finished = [each for each in stopped if each.look.verdict != "blocked"]  # newest first
        self.blocked = len(stopped) - len(self.finished)

    @cached_property
    def lift_prior(self) -> LiftPrior | None:
        if len(self.finished) < MIN_HISTORY:
            return None
        from likelier.stats import learning  # loads NumPy

        try:
            return learning.learn_prior(self._counts())
        except ValueError:  # too few of them have enough successes
            return None

    @cached_property
    def win_share(self) -> float | None:
        if not self.lift_prior:
            return None
        from likelier.stats import learning

        goals = [each.experiment.metrics[0].goal for each in self.finished]
        return learning.win_share(self._counts(), goals=goals)

    @cached_property
    def suggested_priors(self) -> dict[str, Suggestion]:
        controls = defaultdict(list)
        for each in self.finished:
            for metric in each.look.metrics:
                if (control := metric.variants[0]).trials:
                    controls[metric.key].append(control)
        return {key: _suggest(found[:_RECENT]) for key, found in controls.items()}

    def _counts(self) -> list[dict[str, tuple[int, int]]]:
        return [{v.key: (v.successes, v.trials) for v in each.variants} for each in self.finished]


_decode_look = msgspec.json.Decoder(_Look).decode
_known: WeakKeyDictionary[Database, tuple[object, Past]] = WeakKeyDictionary()


def load(database: Database) -> Past:
    """The same object for as long as the history stays the same."""
    with database.read() as connection:
        stamp = tuple(connection.execute(_STAMP).one())
        known = _known.get(database)
        if not known or known[0] != stamp:
            known = _known[database] = stamp, _read(connection)
    return known[1]


def _read(connection: Connection) -> Past:
    rows = connection.execute(_DOCUMENTS)
    return Past([Finished(records.decode(defined), _decode_look(look)) for defined, look in rows])


def _suggest(controls: Sequence[VariantCounts]) -> Suggestion:
    successes, trials = sum(c.successes for c in controls), sum(c.trials for c in controls)
    centre = (successes + 0.5) / (trials + 1)
    worth = float(min(MOST_TRIALS, trials))
    # One key can have named quite different things. Then the prior is as wide as their rates.
    rates = [control.successes / control.trials for control in controls]
    if len(rates) > 1 and (spread := variance(rates)):
        worth = min(worth, max(fmean(rates) * (1 - fmean(rates)) / spread - 1, 2))
    alpha = min(max(round(centre * worth, 2), 0.01), round(worth - 0.01, 2))
    return Suggestion(successes / trials, Prior(alpha, round(worth - alpha, 2)), len(controls))
