"""A score test between two amounts. It rests on the random assignment, not on a distribution.

Were the variants alike, each unit's residual would fall to the challenger by the toss of a coin.
The cumulants of those tosses give a likelihood ratio, in which one huge order is just one toss.
"""

import math
from typing import NamedTuple

import numpy as np

from likelier.stats.moments import TINY, Moments, comparable, scaled
from likelier.stats.posterior import Floats

# Effects are relative to the total, but one near zero or with next to no spread is no yardstick.
_YARDSTICKS = (0.1, 10)  # the least and the most, in spreads of the units with an amount


class Score(NamedTuple):
    """Each of these can be added up over strata."""

    surplus: Floats  # the challenger's total, less its share of both totals
    pooled_variance: Floats  # of the surplus
    own_variance: Floats  # the same, by each side's own spread
    third_cumulant: Floats
    surplus_per_lift: Floats

    @property
    def variance(self) -> Floats:
        """Equal means can come with unequal spreads, and pooling would then understate it."""
        return np.asarray(np.maximum(self.pooled_variance, self.own_variance) + TINY)


def score(base: Floats, other: Floats) -> Score:
    first, second, both = Moments.of(base), Moments.of(other), Moments.of(base + other)
    share = second.n / np.maximum(both.n, TINY)
    balance, squares = share * (1 - share), both.squares
    spread, (least, most) = np.sqrt(both.nonzero * squares), _YARDSTICKS
    yardstick = np.minimum(np.maximum(np.abs(both.y), least * spread), most * spread)
    return Score(
        surplus=second.y - second.n * both.mean,
        pooled_variance=balance * squares,
        own_variance=(1 - share) ** 2 * second.squares + share**2 * first.squares,
        third_cumulant=balance * (1 - 2 * share) * both.cubes,
        surplus_per_lift=balance * yardstick,
    )


def fit_at_mean_ratio(base: Floats, other: Floats, effects: Floats) -> Floats:
    """The log likelihood at each log ratio of means, against that at the first of them."""
    base, other = scaled(base, math.exp(effects[0]))[..., None, :], other[..., None, :]
    found, ready = score(base, other), comparable(Moments.of(base), Moments.of(other))
    variance = found.variance
    tilts = (effects - effects[0]) * (ready * found.surplus_per_lift / variance)
    skew = ready * found.third_cumulant / variance
    return np.asarray(tilts * (found.surplus - tilts * variance * _curvature(skew * tilts)))


def _curvature(x: Floats) -> Floats:
    """(e^x - 1 - x) / x², which is the normal distribution's half where there is no skew."""
    x = np.where(np.abs(x) < 1e-6, 1e-6, np.minimum(x, 100))
    return np.asarray((np.expm1(x) / x - 1) / x)
