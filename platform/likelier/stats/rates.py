"""The model of a rate: a Beta posterior for each variant."""

import numpy as np

from likelier.stats.inputs import LiftPrior, MetricCounts
from likelier.stats.lift import Lift, learnt_lift, raw_lift
from likelier.stats.posterior import Beta, Floats
from likelier.stats.results import Summary


class Rates:
    """Variants go by their index; the control is 0."""

    def __init__(self, metric: MetricCounts) -> None:
        alpha, beta = metric.prior
        self._counts = metric.counts
        self.cells: Floats = np.array([counts[:2] for counts in metric.counts], dtype=float)
        self.posteriors = [Beta(alpha + c.successes, beta + c.failures) for c in metric.counts]

    def has_data(self, index: int) -> bool:
        return self._counts[index].units > 0

    def comparable(self, index: int, rival: int) -> bool:
        return True  # the Beta figures hold down to no successes at all

    def exceeds(self, index: int, rival: int) -> bool:
        """By the data alone, with no prior."""
        one, other = self._counts[index], self._counts[rival]
        return one.successes * other.units > other.successes * one.units

    def lift(self, index: int, prior: LiftPrior | None) -> Lift | None:
        sides = self.posteriors[0], self.posteriors[index]
        return learnt_lift(*sides, prior) if prior else raw_lift(*sides)

    def difference(self, index: int) -> None:
        """A rate always has a lift to show."""

    def summary(self, index: int) -> Summary:
        counts, posterior = self._counts[index], self.posteriors[index]
        return Summary(
            trials=counts.units,
            total=counts.successes,
            nonzero=None,
            successes=counts.successes,
            failures=counts.failures,
            alpha=posterior.alpha,
            beta=posterior.beta,
            mean=posterior.mean,
            standard_error=None,
            map=posterior.mode,
            mle=counts.successes / counts.units if counts.units else None,
            interval=posterior.interval(),
        )
