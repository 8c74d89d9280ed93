import numpy as np
import pytest

from likelier import compare, learn_prior
from likelier.stats.inputs import MIN_HISTORY
from likelier.stats.learning import win_share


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
