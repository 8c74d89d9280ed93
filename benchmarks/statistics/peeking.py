"""`false_flag_chance` against simulation, for many variants and schedules of looks."""

import numpy as np

from benchmarks.statistics import simulation, tables

SCHEDULES = {
    "1 look": np.array([1.0]),
    "3 even": np.arange(1.0, 4),
    "14 even": np.arange(1.0, 15),
    "336 even": np.arange(1.0, 337),
    "12 doubling": 2.0 ** np.arange(12),
    "200 late": np.linspace(100, 120, 200),
    "60 uneven": np.random.default_rng(0).lognormal(0, 2, 60).cumsum() + 1,
}
SPLITS = [(1, 1), (19, 1), (1,) * 3, (1,) * 5, (1,) * 10, (1,) * 20, (8, 1, 1), (1, 9, 9)]


def compared(weights, units, threshold=0.95, batches=10):
    rates = [
        simulation.false_flag_rate(weights, units, 2000, threshold, seed) for seed in range(batches)
    ]
    return simulation.false_flag_chance(weights, units, threshold), np.mean(rates)


if __name__ == "__main__":
    gaps = []
    for threshold in (0.95, 0.9, 0.99):
        rows = [[compared(w, units, threshold) for units in SCHEDULES.values()] for w in SPLITS]
        gaps.append(np.abs(np.diff(rows)).max())
        tables.show(
            f"Reported / simulated at a threshold of {threshold}; largest gap {gaps[-1]:.3f}",
            ["weights", *SCHEDULES],
            (
                [
                    w if len(set(w)) > 1 else f"{len(w)} equal",
                    *(f"{a:.3f} / {b:.3f}" for a, b in row),
                ]
                for w, row in zip(SPLITS, rows, strict=True)
            ),
        )
