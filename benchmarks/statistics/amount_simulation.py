"""Many experiments on an amount at once, for the benchmarks and the tests.

Paths have the axes (experiment, look, variant, column of `Moments`) and hold running totals.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from likelier.stats.evidence import evidence_needed, gain_mixture, shortfall_mixture
from likelier.stats.inputs import MetricSums, Observed, Rule, Sums
from likelier.stats.moments import Moments, cells_of


class Shoppers(NamedTuple):
    """A share of units buy. `draw(random, buyers)` gives their y, or for an average (y, n)."""

    share: float
    draw: Callable
    kind: str = "sum"


def log_normal(share, sigma, mean=1.0):
    """Buyers spend `mean` on average, whatever the spread."""
    return Shoppers(
        share, lambda random, size: mean * random.lognormal(-(sigma**2) / 2, sigma, size)
    )


def counts(share, mean):
    return Shoppers(share, lambda random, size: random.geometric(1 / mean, size), "count")


def orders(share, each, sigma):
    """Buyers place `each` orders on average, at their own usual price, whose mean is 1."""

    def draw(random, size):
        n = random.geometric(1 / each, size).astype(float)
        return n * random.lognormal(-(sigma**2) / 2, sigma, size), n

    return Shoppers(share, draw, "average")


def resampled(values, factor=1.0):
    spent = factor * values[values != 0]
    return Shoppers(len(spent) / len(values), lambda random, size: random.choice(spent, size))


def simulate(shoppers, units, runs, *, weights=None, seed=0):
    """`units` is the total at each look; each unit is assigned at random."""
    random = np.random.default_rng(seed)
    weights = np.ones(len(shoppers)) if weights is None else np.array(weights, dtype=float)
    arrivals = np.diff(np.round(units).astype(np.int64), prepend=0)
    trials = random.multinomial(arrivals, weights / weights.sum(), size=(runs, len(units)))
    steps = [_steps(each, trials[..., index], random) for index, each in enumerate(shoppers)]
    return np.stack(steps, axis=2).cumsum(axis=1)


def split_at_random(values, looks, runs, *, weights=(1, 1), seed=0):
    """Each experiment sees every one of these units once, in an order and a split of its own."""
    random, paths = np.random.default_rng(seed), []
    spent, shares = values[values != 0], np.array(weights) / sum(weights)
    chances = np.outer(np.diff(np.linspace(0, 1, looks + 1) ** 2), shares).ravel()
    for _ in range(runs):
        buyers = random.multinomial(len(spent), chances)
        trials = buyers + random.multinomial(len(values) - len(spent), chances)
        paths.append(_cells(trials, buyers, random.permutation(spent)).reshape(looks, 2, -1))
    return np.cumsum(paths, axis=1)


def confirmed(paths, *, goal="increase", min_lift=None, needed=None):
    """By experiment, look and challenger: whether the evidence is enough to confirm it."""
    mixture = gain_mixture(goal, min_lift, None, "amount")
    return _proven(paths, mixture, needed or evidence_needed(paths.shape[2], 0.95))


def futile(paths, min_lift, *, goal="increase"):
    return _proven(paths, shortfall_mixture(goal, min_lift, "amount"), 20).all(axis=2)


def sums(cells):
    return [Sums(int(units), int(nonzero), *rest) for units, nonzero, *rest in cells.tolist()]


def observed(cells, kind="sum", goal="increase"):
    """One look of one path, as the decision rule takes it."""
    return Observed([str(i) for i in range(len(cells))], [MetricSums("m", sums(cells), kind, goal)])


def _steps(shoppers, trials, random):
    """The cells of the units that came between looks. Only those who buy are drawn."""
    buyers = random.binomial(trials, shoppers.share)
    cells = []
    for part in np.array_split(np.arange(len(trials)), buyers.sum() // 100_000 + 1):
        drawn = shoppers.draw(random, buyers[part].sum())
        drawn = drawn if shoppers.kind == "average" else [drawn]
        cells.append(_cells(trials[part].ravel(), buyers[part].ravel(), *drawn))
    return np.concatenate(cells).reshape(*trials.shape, -1)


def _cells(trials, buyers, y, n=None):
    terms = [y := y.astype(float), yy := y * y, yy * y]
    if n is not None:
        terms += [n, n * n, n * n * n, y * n, yy * n, y * n * n]
    cells = np.zeros((len(trials), len(Moments._fields)))
    cells[:, 0], cells[:, 1] = trials, buyers
    starts = (buyers.cumsum() - buyers)[buyers > 0]
    for column, term in enumerate(terms, 2):
        cells[buyers > 0, column] = np.add.reduceat(term, starts)
    return cells_of(cells, "sum" if n is None else "average")


def _proven(paths, mixture, needed):
    parts = np.array_split(paths, paths[..., 0].size // 5000 + 1)
    evidence = np.concatenate([mixture.log_evidence(p[:, :, :1], p[:, :, 1:]) for p in parts])
    enough = paths[..., 0] >= Rule().min_trials
    return (evidence >= np.log(needed)) & enough[..., :1] & enough[..., 1:]
