from dataclasses import replace

import numpy as np
import pytest

from likelier import compare, learn_prior
from likelier.stats.inputs import (
    MIN_HISTORY,
    Counts,
    MetricCounts,
    MetricSums,
    Observed,
    Rule,
    Sums,
)
from likelier.stats.learning import win_share
from likelier.stats.rule import decide


def history(log_lifts, trials=200_000, seed=0):
    random = np.random.default_rng(seed)
    return [
        {
            key: (random.binomial(trials, 0.05 * np.exp(x)), trials)
            for key, x in (("A", 0), ("B", lift))
        }
        for lift in log_lifts
    ]


def normal_lifts(scale, count=500, seed=1):
    return np.random.default_rng(seed).normal(0, scale, count)


@pytest.fixture(scope="module")
def small_lifts():
    return learn_prior(history(normal_lifts(0.02)))


def test_it_learns_the_spread_of_true_lifts_not_of_the_noise():
    prior = learn_prior(history(normal_lifts(0.1), 4000))
    spread = np.sqrt(np.square(prior.scales) @ prior.weights)
    assert spread == pytest.approx(0.1, abs=0.02)  # as measured, it is 0.14


def test_it_corrects_the_lift_and_leaves_the_probability_alone(small_lifts):
    counts = {"A": (500, 10_000), "B": (560, 10_000)}
    plain, learnt = compare(counts), compare(counts, lift_prior=small_lifts)
    before, after = plain.variants[1], learnt.variants[1]
    assert (after.p_beats_control, after.flagged) == (before.p_beats_control, True)
    assert after.raw_lift == before.lift == before.raw_lift
    assert 0 < after.lift < before.lift / 4
    assert "500 past experiments" in learnt.lift_note


def test_its_intervals_cover_the_true_lifts(small_lifts):
    truths = normal_lifts(0.02, seed=2)
    results = (compare(counts, lift_prior=small_lifts) for counts in history(truths, 50_000, 3))
    low, high = np.log1p([result.variants[1].lift_interval for result in results]).T
    assert np.mean((low < truths) & (truths < high)) == pytest.approx(0.95, abs=0.03)


def test_a_surprise_is_still_found(small_lifts):
    result = compare({"A": (200, 4000), "B": (400, 4000)}, lift_prior=small_lifts)
    assert result.verdict == "confirmed"
    assert result.variants[1].lift == pytest.approx(1, abs=0.1)


def test_too_little_history_is_refused():
    enough = history([0.1] * MIN_HISTORY)
    assert learn_prior(enough).experiments == MIN_HISTORY
    for last in ({"A": (0, 0), "B": (50, 900)}, {"A": (1, 900), "B": (2, 900)}):
        with pytest.raises(ValueError, match=f"too little history: it takes {MIN_HISTORY}"):
            learn_prior([*enough[1:], last])


def test_experiments_blocked_by_their_declared_split_are_left_out():
    sound, uneven = history(normal_lifts(0.02, 20)), {"A": (500, 9000), "B": (500, 1000)}
    assert learn_prior([*sound, uneven], weights=[(1, 1)] * 21) == learn_prior(sound)
    assert learn_prior([*sound, uneven], weights=[None] * 20 + [(9, 1)]).experiments == 21


def test_the_share_of_real_wins_follows_each_goal():
    past = history([0.08] * 60 + [0] * 210 + [-0.08] * 30, trials=10**6)
    assert win_share(past) == pytest.approx(0.2, abs=0.04)
    assert win_share(past, goals=["decrease"] * 300) == pytest.approx(0.1, abs=0.04)


def amounts_that_hardly_moved():
    lifts = np.random.default_rng(0).normal(0, 0.01 * np.sqrt(2), 60)
    return [{"A": (20, 0.2), "B": (20 * np.exp(lift), 0.2)} for lift in lifts]


def test_a_prior_bears_only_on_the_family_that_it_was_learnt_from():
    rate = MetricCounts("purchase", [Counts(500, 9500), Counts(550, 9450)])
    revenue = MetricSums("revenue", [Sums(10_000, 500, y, 1e6, 1e8) for y in (20_000, 22_000)])
    of_amounts = learn_prior(amounts_that_hardly_moved(), family="amount")
    for prior in (of_amounts, replace(of_amounts, family="rate")):
        for metrics in ([rate, revenue], [revenue, rate]):
            result, plain = (
                decide(Observed("AB", metrics), Rule(lift_prior=each))[0] for each in (prior, None)
            )
            for given, metric, without in zip(metrics, result.metrics, plain.metrics, strict=True):
                if given.family == prior.family:
                    assert 0 < metric.variants[1].lift < without.variants[1].lift / 4
                else:
                    assert metric == without
    with pytest.raises(ValueError, match="learnt from amounts"):
        compare({"A": (5, 100), "B": (6, 100)}, lift_prior=of_amounts)


def test_amounts_teach_their_own_share_of_wins_and_only_where_means_are_positive():
    winners = [{"A": (20, 0.2), "B": (23, 0.2)}] * 60
    assert win_share(winners + amounts_that_hardly_moved(), family="amount") == pytest.approx(
        0.5, abs=0.06
    )
    with pytest.raises(ValueError, match="too little history"):
        learn_prior([{"A": (-20, 0.2), "B": (23, 0.2)}] * 60, family="amount")
