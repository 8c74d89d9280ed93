"""The model of an amount: a normal posterior for each variant's mean, under a flat prior."""

import math

import numpy as np

from likelier.stats.inputs import LiftPrior, MetricSums
from likelier.stats.lift import Lift, lift_of_means
from likelier.stats.moments import FEWEST_NONZERO, Moments, cells_of, fewest_nonzero
from likelier.stats.posterior import Normal
from likelier.stats.results import Summary


class Amounts:
    """Variants go by their index; the control is 0."""

    def __init__(self, metric: MetricSums) -> None:
        self._sums = metric.sums
        self.cells = cells_of(metric.sums, metric.kind)
        each, pooled = Moments.of(self.cells), Moments.of(self.cells.sum(axis=0))
        self._has_data: list[bool] = (each.n > 0).tolist()
        self._fewest_nonzero: list[float] = fewest_nonzero(Moments.of(self.cells[0]), each).tolist()

        # A variant that has sold little has not shown its spread yet, so it borrows everyone's.
        sizes = np.maximum(each.n, 1)
        borrowed = pooled.squares / np.maximum(pooled.n, 1) * sizes
        squares = np.maximum(each.squares, borrowed * (each.nonzero < FEWEST_NONZERO))
        means = np.where(each.n > 0, each.mean, pooled.mean)
        self.posteriors = list(map(Normal, means.tolist(), (np.sqrt(squares) / sizes).tolist()))

    def has_data(self, index: int) -> bool:
        return self._has_data[index]

    def comparable(self, index: int, rival: int) -> bool:
        """One of the two is the control."""
        return self._fewest_nonzero[index or rival] >= FEWEST_NONZERO

    def exceeds(self, index: int, rival: int) -> bool:
        return self.posteriors[index].mean > self.posteriors[rival].mean

    def lift(self, index: int, prior: LiftPrior | None) -> Lift | None:
        return lift_of_means(self.posteriors[0], self.posteriors[index], prior)

    def difference(self, index: int) -> Normal:
        control, other = self.posteriors[0], self.posteriors[index]
        return Normal(other.mean - control.mean, math.hypot(other.width, control.width))

    def summary(self, index: int) -> Summary:
        sums, posterior = self._sums[index], self.posteriors[index]
        known = self.has_data(index)
        # Until two units have an amount, the spread is unknown and not zero.
        spread_known = known and sum(each.nonzero for each in self._sums) > 1
        return Summary(
            trials=sums.units,
            total=float(sums.y),
            nonzero=sums.nonzero,
            successes=None,
            failures=None,
            alpha=None,
            beta=None,
            mean=posterior.mean if known else None,
            standard_error=posterior.width if spread_known else None,
            map=None,
            mle=None,
            interval=posterior.interval() if spread_known else None,
        )
