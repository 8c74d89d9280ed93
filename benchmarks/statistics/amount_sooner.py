"""Median units to confirm a lift in CDNOW's revenue, against gbstats' sequential test."""

import numpy as np

from benchmarks.statistics import amount_simulation, datasets, gbstats, tables
from benchmarks.statistics.simulation import first_units

LIFTS = (0.05, 0.1, 0.2)
RUNS, LOOKS = 400, 200


def experiments(spent, lift, *, true_lift):
    """Customers are drawn with replacement, up to where `lift` is 5.5 standard errors."""
    horizon = 120 * spent.var() / spent.mean() ** 2 / lift**2
    units = np.linspace(0, horizon, LOOKS + 1)[1:]
    shoppers = [amount_simulation.resampled(spent, factor) for factor in (1, 1 + true_lift)]
    return amount_simulation.simulate(shoppers, units, RUNS, seed=int(horizon)), units


def confirmations(paths):
    """Ours by default; the peer's at its default alpha, and at our promise."""
    theirs = (gbstats.confirmed(paths[..., [0, 2, 3]], alpha) for alpha in (0.05, 0.1))
    return [amount_simulation.confirmed(paths)[..., 0], *theirs]


def rows(spent):
    for lift in LIFTS:
        paths, units = experiments(spent, lift, true_lift=lift)
        ours, *theirs = (np.median(first_units(each, units)) for each in confirmations(paths))
        ties = confirmations(experiments(spent, lift, true_lift=0)[0])
        wrong = " / ".join(f"{each.any(axis=1).mean():.1%}" for each in ties)
        yield lift, f"{ours:,.0f}", *(f"{units / ours:.2f}" for units in theirs), wrong


if __name__ == "__main__":
    tables.show(
        "The peer's units over ours",
        ["lift", "our units", "defaults", "alpha 0.10", "ties confirmed: ours / defaults / 0.10"],
        rows(datasets.cdnow(datasets.folder(), *datasets.OCTOBER)["spent"]),
    )
