"""The planner's units, over those of simulated experiments."""

import numpy as np

import likelier
from benchmarks.statistics import simulation, tables

CASES = [
    {"rate": 0.05, "min_lift": 0.1},
    {"rate": 0.001, "min_lift": 0.5},
    {"rate": 0.4, "min_lift": 0.02},
    {"rate": 0.2, "min_lift": 0.3},
    {"rate": 0.95, "min_lift": 0.01},
    {"rate": 0.05, "min_lift": 0.2, "weights": (9, 1)},
    {"rate": 0.1, "min_lift": 0.1, "weights": (1, 1, 1, 1)},
    {"rate": 0.1, "min_lift": 0.2, "goal": "decrease"},
]


def planned_over_simulated(rate, min_lift, weights=(1, 1), goal="increase", runs=4000):
    """Median and 80%: for the first flag, a flag at a single look, and confirmation."""
    plan = likelier.plan(rate, min_lift, weights=weights, goal=goal)
    units = plan.confirmation.p80_units / plan.looks * np.arange(1, 1.3 * plan.looks)
    rates = [rate] * len(weights)
    rates[1] *= 1 + min_lift if goal == "increase" else 1 - min_lift
    paths = simulation.simulate(rates, units, runs, weights=weights)
    flagged = simulation.flagged(paths if goal == "increase" else paths[..., ::-1])[..., 0]
    confirmed = simulation.confirmed(paths, goal=goal, min_lift=min_lift)[..., 0]

    def when(shares):
        return np.interp([0.5, 0.8], np.maximum.accumulate(shares), units)

    ever = (np.logical_or.accumulate(each, axis=1).mean(axis=0) for each in (flagged, confirmed))
    simulated = [when(next(ever)), when(flagged.mean(axis=0)), when(next(ever))]
    planned = [
        (w.median_units, w.p80_units) for w in (plan.first_flag, plan.flag, plan.confirmation)
    ]
    return (np.array(planned) / simulated).ravel()


if __name__ == "__main__":
    tables.show(
        "Planned over simulated units",
        ["case", "first flag", "80%", "single look", "80%", "confirmation", "80%"],
        ([case, *(f"{r:.2f}" for r in planned_over_simulated(**case))] for case in CASES),
    )
