"""Wrong verdicts on amounts stay under 5% however often anyone looks."""

import numpy as np
import pytest

from benchmarks.statistics import amount_errors as errors
from benchmarks.statistics import amount_simulation as simulation
from benchmarks.statistics import datasets as public
from benchmarks.statistics.amount_simulation import log_normal, orders
from likelier.stats.concerns import evidence_for_concern
from likelier.stats.inputs import Rule
from likelier.stats.rule import decide


@pytest.mark.parametrize("weights", errors.SPLITS, ids=str)
@pytest.mark.parametrize("name", errors.TIES)
def test_a_tie_is_rarely_confirmed_either_way(name, weights):
    paths = errors.ties(errors.TIES[name], weights, runs=500, looks=200, buyers=1000)
    for min_lift in (None, errors.MIN_LIFT):
        assert max(errors.wrongly_confirmed(paths, min_lift)) <= 0.05


@pytest.mark.parametrize("weights", errors.SPLITS, ids=str)
@pytest.mark.parametrize("period", [public.OCTOBER, ("1997", "1999")], ids=str)
def test_cdnow_split_at_random_is_rarely_confirmed(datasets, period, weights):
    spent = public.cdnow(datasets, *period)["spent"]
    paths = simulation.split_at_random(spent, 200, 400, weights=weights)
    assert paths[:, -1, :, 2].sum(axis=1) == pytest.approx(spent.sum())
    assert max(errors.wrongly_confirmed(paths)) <= 0.05


def test_a_real_gain_is_rarely_futile_and_a_tie_soon_is():
    paths = errors.ties(errors.TIES["counts"], (1, 1), runs=600, looks=200, buyers=6000)
    assert 0.01 < errors.wrongly_futile(paths) <= 0.05
    assert errors.ever(simulation.futile(paths, errors.MIN_LIFT)) > 0.8


def test_harmless_changes_rarely_get_a_concern_however_many_metrics():
    units, metrics = np.geomspace(200, 30_000, 200), 5
    each = [
        simulation.simulate([log_normal(0.1, 0.5)] * 2, units, 400, seed=seed)
        for seed in range(metrics)
    ]

    def share(needed):
        worse = [simulation.confirmed(paths[:, :, ::-1], needed=needed) for paths in each]
        return errors.ever(np.any(worse, axis=0))

    assert share(evidence_for_concern(2, metrics, 0.95)) <= 0.05 < share(20)


@pytest.mark.parametrize("min_lift", [None, 0.3])
def test_the_simulations_judge_as_the_rule_does(min_lift):
    shoppers = [log_normal(0.1, 0.7), log_normal(0.1, 0.7, 1.15)]
    paths = simulation.simulate(shoppers, np.linspace(150, 30_000, 12), 20)
    rule = Rule(min_lift=min_lift)
    results = [decide(simulation.observed(cells), rule)[0] for cells in np.concatenate(paths)]
    confirmed = simulation.confirmed(paths, min_lift=min_lift).ravel()
    assert [result.variants[1].confirmed for result in results] == confirmed.tolist()
    assert 0.1 < confirmed.mean() < 0.9
    if min_lift:
        futile = simulation.futile(paths, min_lift).ravel() & ~confirmed
        assert futile.any()
        assert [result.verdict == "futile" for result in results] == futile.tolist()


@pytest.mark.parametrize(
    ("shoppers", "lift"),
    [([log_normal(0.1, 1), log_normal(0.1, 1, 1.2)], 0.2), ([orders(0.1, 2, 0.7)] * 2, 0)],
)
def test_lift_intervals_cover_the_truth_at_one_look(shoppers, lift):
    looks = simulation.simulate(shoppers, [20_000], 600)[:, 0]
    results = (decide(simulation.observed(cells, shoppers[0].kind), Rule())[0] for cells in looks)
    low, high = np.transpose([result.variants[1].lift_interval for result in results])
    assert np.mean((low < lift) & (lift < high)) == pytest.approx(0.95, abs=0.025)
