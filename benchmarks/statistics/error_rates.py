"""How often a challenger is wrongly confirmed, or wrongly called futile, over 300 looks."""

from typing import NamedTuple

import numpy as np

from benchmarks.statistics import simulation, tables

LOOKS = 300


class Case(NamedTuple):
    rate: float
    weights: tuple[float, ...] = (1, 1)
    drift: bool = False
    goal: str = "increase"

    @property
    def min_lift(self):
        return 0.01 if self.rate > 0.9 else 0.1

    def paths(self, lift, runs, looks=LOOKS, seed=0):
        """Looks grow from 100 trials a variant to 30 times what finding `min_lift` takes."""
        least = 100 * sum(self.weights) / min(self.weights)
        most = least * 3 * (1 - self.rate) / self.rate / self.min_lift**2
        units = np.linspace(least**0.25, most**0.25, looks) ** 4
        rates = [self.rate] + [self.rate * (1 + lift)] * (len(self.weights) - 1)
        options = {"weights": self.weights, "drift": self.drift, "seed": seed}
        return simulation.simulate(rates, units, runs, **options)


CASES = [
    *(
        Case(rate, weights)
        for rate in (0.001, 0.05, 0.5, 0.95)
        for weights in ((1, 1), (95, 5), (5, 95))
    ),
    Case(0.05, (1,) * 3),
    Case(0.001, (1,) * 10),
    Case(0.05, (1,) * 10),
    Case(0.05, drift=True),
    Case(0.5, (95, 5), drift=True),
    Case(0.05, goal="decrease"),
    Case(0.001, (5, 95), goal="decrease"),
]


def error_rates(case, runs, looks=LOOKS):
    """Ties confirmed without and with `min_lift`, and true gains of `min_lift` called futile."""
    seed = CASES.index(case)
    ties = case.paths(0, runs, looks, seed)
    lift = case.min_lift if case.goal == "increase" else -case.min_lift
    # Futility is likeliest where no other challenger holds it off.
    gains = case._replace(weights=case.weights[:2]).paths(lift, runs, looks, seed + 100)
    return [
        simulation.confirmed(ties, goal=case.goal).any(axis=(1, 2)).mean(),
        simulation.confirmed(ties, goal=case.goal, min_lift=case.min_lift).any(axis=(1, 2)).mean(),
        simulation.futile(gains, case.min_lift, goal=case.goal).any(axis=1).mean(),
    ]


if __name__ == "__main__":
    tables.show(
        "Share of 4,000 experiments with a wrong verdict at some look",
        ["rate", "split", "drift", "goal", "confirmed", "confirmed, with min_lift", "futile"],
        ([*case, *(f"{rate:.1%}" for rate in error_rates(case, 4000))] for case in CASES),
    )
