"""How often an equal amount is confirmed, or a real gain called futile, over 300 looks."""

import numpy as np

from benchmarks.statistics import amount_simulation as simulation
from benchmarks.statistics import datasets, tables
from benchmarks.statistics.amount_simulation import Shoppers, counts, log_normal, orders
from likelier.stats.moments import scaled

LOOKS, MIN_LIFT = 300, 0.1
SPLITS = [(1, 1), (95, 5), (5, 95)]
AROUND_ZERO = "gains and losses around zero"
# The control and a challenger with the same mean.
TIES = {
    "3% buy, log-normal with sigma 2": [log_normal(0.03, 2)] * 2,
    "10% buy, log-normal with sigma 1": [log_normal(0.1, 1)] * 2,
    "counts": [counts(0.3, 3)] * 2,
    "averages": [orders(0.1, 2, 1)] * 2,
    "averages, from three times the orders": [orders(0.1, 1.2, 1), orders(0.1, 3.6, 1)],
    "averages with unequal spreads": [orders(0.1, 2, 0.3), orders(0.1, 2, 1)],
    "a third as often at three times the price": [log_normal(0.09, 0.5), log_normal(0.03, 0.5, 3)],
    "a tenth as often at ten times the price": [log_normal(0.1, 0.5), log_normal(0.01, 0.5, 10)],
    "sigma 0.5 against sigma 1.5": [log_normal(0.05, 0.5), log_normal(0.05, 1.5)],
    "sigma 0.5 against sigma 2": [log_normal(0.05, 0.5), log_normal(0.05, 2)],
    AROUND_ZERO: [Shoppers(0.5, lambda r, size: r.laplace(size=size))] * 2,
}
# Nothing that the challenger has shown so far gives away the rare orders that make up its mean.
HIDDEN_TAILS = {
    "sigma 0.5 against sigma 3": [log_normal(0.05, 0.5), log_normal(0.05, 3)],
}


def ties(shoppers, weights, runs, *, looks=LOOKS, buyers=2000):
    """Looks grow from 100 trials in the smaller arm until it has so many buyers."""
    per_trial = sum(weights) / min(weights)
    most = per_trial * buyers / max(each.share for each in shoppers)
    units = np.linspace((100 * per_trial) ** 0.25, most**0.25, looks) ** 4
    return simulation.simulate(shoppers, units, runs, weights=weights, seed=weights[0])


def ever(reached):
    return reached.reshape(len(reached), -1).any(axis=1).mean()


def wrongly_confirmed(paths, min_lift=None):
    """The challenger, and then the control."""
    return [ever(simulation.confirmed(p, min_lift=min_lift)) for p in (paths, paths[:, :, ::-1])]


def wrongly_futile(paths):
    gains = np.stack([paths[:, :, 0], scaled(paths[:, :, 1], 1 + MIN_LIFT)], axis=2)
    return ever(simulation.futile(gains, MIN_LIFT))


def rows(runs=2000):
    def row(name, weights, paths):
        rates = [*wrongly_confirmed(paths), *wrongly_confirmed(paths, MIN_LIFT)]
        # A mean of zero cannot gain a share of itself.
        rates += [] if name == AROUND_ZERO else [wrongly_futile(paths)]
        return name, weights, *(f"{rate:.1%}" for rate in rates)

    for name, period in {"October": datasets.OCTOBER, "18 months": ("1997", "1999")}.items():
        spent = datasets.cdnow(datasets.folder(), *period)["spent"]
        for weights in SPLITS:
            paths = simulation.split_at_random(spent, LOOKS, runs, weights=weights, seed=weights[0])
            yield row(f"CDNOW, {name}", weights, paths)
    for name, shoppers in (TIES | HIDDEN_TAILS).items():
        for weights in SPLITS:
            yield row(name, weights, ties(shoppers, weights, runs))


if __name__ == "__main__":
    tables.show(
        "Share of 2,000 experiments with a wrong verdict at some look",
        ["amounts", "split", "challenger", "control", "with min_lift", "control", "futile"],
        rows(),
    )
