"""Replays real experiments with tiny lifts and huge samples, one look at each snapshot."""

import numpy as np

import likelier
from benchmarks.statistics import datasets, gbstats, simulation, tables
from likelier.stats.inputs import Rule
from likelier.stats.rule import decide


def replay(looks, lift_prior=None):
    """Flags and confirmations at each look: 1 for the challenger, -1 for the control, else 0."""
    results = (
        decide(simulation.observed(cells), Rule(lift_prior=lift_prior))[0] for cells in looks
    )
    calls = [
        (other.flagged - control.flagged, other.confirmed - control.confirmed)
        for control, other in (result.variants for result in results)
    ]
    return np.array(calls).T


def prior_without(experiment, series):
    history = {}
    for (name, variant), looks in series.items():
        control, challenger = ((s, s + f) for s, f in looks[-1].tolist())
        history.setdefault(name, {"control": control})[variant] = challenger
    del history[experiment]
    return likelier.learn_prior(history.values())


def learnt_confirmations(series):
    return [replay(looks, prior_without(name, series))[1] for (name, _), looks in series.items()]


def tally(all_calls, series):
    """Series ever called; called both ways; ending on the other side; uncalled at the end."""
    rows = []
    for calls, looks in zip(all_calls, series.values(), strict=True):
        if made := [call for call in calls if call]:
            control, challenger = looks[-1, :, 0] / looks[-1].sum(axis=1)
            ending = np.sign(challenger - control)
            rows.append((1, -made[0] in made, ending == -made[0], calls[-1] != made[0]))
    return np.sum(rows, axis=0).tolist()


if __name__ == "__main__":
    series = datasets.asos(datasets.folder())
    flags, confirmations = zip(*map(replay, series.values()), strict=True)
    rules = {
        "flagged": flags,
        "confirmed, default mixture": confirmations,
        "confirmed, learnt from the other experiments": learnt_confirmations(series),
        "gbstats": gbstats.calls(series.values()),
        "gbstats at alpha 0.10": gbstats.calls(series.values(), alpha=0.1),
    }
    tables.show(
        f"Of {len(series)} series",
        ["rule", "called", "called both ways", "ended on the other side", "uncalled at the end"],
        [[name, *tally(calls, series)] for name, calls in rules.items()],
    )
