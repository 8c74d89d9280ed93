"""The planner's units, over those of simulated experiments."""

import numpy as np

import likelier
from benchmarks.statistics import amount_simulation, simulation, tables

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
AMOUNT_CASES = [
    {"share": 0.05, "sigma": 1, "min_lift": 0.2},
    {"share": 0.03, "sigma": 1.5, "min_lift": 0.4},
    {"share": 1, "sigma": 0.5, "min_lift": 0.05},
    {"share": 0.1, "sigma": 0.5, "min_lift": 0.15, "weights": (4, 1)},
    {"share": 0.1, "sigma": 1, "min_lift": 0.2, "goal": "decrease"},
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


def amount_planned_over_simulated(
    share, sigma, min_lift, weights=(1, 1), goal="increase", runs=2000
):
    """Median and 80% for confirmation, where orders are log-normal and the gain is in buyers."""
    spread = np.sqrt(share * np.exp(sigma**2) - share**2)
    wait = likelier.plan(
        mean=share,
        spread=spread,
        nonzero_share=share,
        min_lift=min_lift,
        weights=weights,
        goal=goal,
    ).confirmation
    units = wait.p80_units / 100 * np.arange(1, 160)
    gain = 1 + min_lift if goal == "increase" else 1 - min_lift
    # Where everyone buys already, the gain can only be in what they spend.
    winner = (share * gain, sigma) if share < 1 else (share, sigma, gain)
    shoppers = [amount_simulation.log_normal(*each) for each in ((share, sigma), winner)]
    paths = amount_simulation.simulate(shoppers, units, runs, weights=weights)
    confirmed = amount_simulation.confirmed(paths, goal=goal, min_lift=min_lift)[..., 0]
    simulated = np.quantile(simulation.first_units(confirmed, units), [0.5, 0.8], method="higher")
    return np.array([wait.median_units, wait.p80_units]) / simulated


if __name__ == "__main__":
    tables.show(
        "Planned over simulated units",
        ["case", "first flag", "80%", "single look", "80%", "confirmation", "80%"],
        ([case, *(f"{r:.2f}" for r in planned_over_simulated(**case))] for case in CASES),
    )
    tables.show(
        "The same for amounts",
        ["case", "confirmation", "80%"],
        ([c, *(f"{r:.2f}" for r in amount_planned_over_simulated(**c))] for c in AMOUNT_CASES),
    )
