"""Each figure of a result, against references that share no code with it."""

import csv
import json
import math
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.statistics import reference
from likelier import compare
from likelier.stats.contest import contest
from likelier.stats.inputs import LiftPrior
from likelier.stats.posterior import Beta, density

KNOWN = list(csv.reader(Path(__file__).with_name("probabilities.csv").read_text().splitlines()))[1:]


def variants(*counts, **settings):
    return compare(dict(enumerate(counts)), **settings).variants


def plain_draws(variants, size=400_000):
    random = np.random.default_rng(0)
    return np.array([random.beta(variant.alpha, variant.beta, size) for variant in variants])


@pytest.mark.parametrize("row", KNOWN, ids=",".join)
def test_known_probabilities(row):
    alpha, beta, *counts, truth = map(float, row)
    challenger = variants(counts[:2], counts[2:], prior=(alpha, beta))[1]
    assert challenger.p_beats_control == pytest.approx(truth, abs=1e-7)
    assert 0 < challenger.mc_error < 1e-7


@pytest.mark.parametrize("prior", [(1, 1), (0.5, 0.5), (0.1, 3), (20, 380), (1e6, 1e6)])
def test_random_counts_up_to_a_billion_agree_with_quadrature(prior):
    for counts in reference.random_cases(40, seed=int(prior[1])):
        a, b = variants(*counts, prior=prior)
        truth = reference.p_beats((a.alpha, a.beta), (b.alpha, b.beta))
        assert b.p_beats_control == pytest.approx(truth, abs=1e-6), counts


@pytest.mark.parametrize("alpha", [1e-4, 0.01, 0.3, 1, 50, 1e6])
@pytest.mark.parametrize("beta", [1e-4, 0.01, 1, 1e3, 1e12])
def test_extreme_states_against_a_flat_one_win_as_often_as_their_mean(alpha, beta):
    state = Beta(alpha, beta)
    assert contest([Beta(1, 1), state]).p_best[1] == pytest.approx(state.mean, abs=1e-6)


@pytest.mark.parametrize(("a", "b"), [(0.01, 0.01), (0.01, 0.03), (0.02, 1), (1e-5, 1e-4)])
def test_states_with_all_their_mass_next_to_zero(a, b):
    # Minus the logarithm of a Beta(a, 1) rate is exponential, so the answer is known.
    assert contest([Beta(a, 1), Beta(b, 1)]).p_best[1] == pytest.approx(b / (a + b), abs=1e-6)


def test_a_trillion_trials_agree_with_the_normal_limit():
    n, s, more = 10**12, 3 * 10**11, 10**6
    truth = stats.norm.cdf(more / math.sqrt(2 * n * 0.3 * 0.7))
    assert variants((s, n), (s + more, n))[1].p_beats_control == pytest.approx(truth, abs=1e-6)


@pytest.mark.parametrize(
    "counts",
    [
        [(50, 1000), (65, 1000)],
        [(0, 3), (50, 1000), (51_000, 10**6), (1, 10), (0, 10**6)],
        [(100 + extra, 1000) for extra in range(20)],
    ],
)
@pytest.mark.parametrize("goal", ["increase", "decrease"])
def test_p_best_and_expected_loss_agree_with_plain_draws(counts, goal):
    found = variants(*counts, goal=goal)
    merit = plain_draws(found, 200_000) * (1 if goal == "increase" else -1)
    shares = np.bincount(merit.argmax(axis=0), minlength=len(counts)) / merit.shape[1]
    losses = (merit.max(axis=0) - merit).mean(axis=1)
    assert [v.p_best for v in found] == pytest.approx(shares, abs=0.004)
    assert sum(v.p_best for v in found) == pytest.approx(1)
    assert [v.expected_loss for v in found] == pytest.approx(losses, rel=0.02, abs=2e-5)


@pytest.mark.parametrize(
    "counts",
    [
        [(50, 1000), (65, 1000)],
        [(0, 100), (5, 100)],
        [(5, 100), (0, 100)],
        [(2, 10), (5100, 100_000)],
        [(1000, 1000), (997, 1000)],
        [(20, 20), (20, 20)],
        [(2 * 10**13, 10**15), (1, 100)],
        [(12, 300), (9, 300)],
        [(500_000, 10**7), (501_600, 10**7)],
    ],
)
def test_lift_is_the_median_with_a_95_percent_interval(counts):
    found = variants(*counts)
    control, challenger = plain_draws(found)
    bounds = [found[1].lift_interval[0], found[1].lift, found[1].lift_interval[1]]
    below = [np.mean(challenger / control - 1 < bound) for bound in bounds]
    assert below[::2] == pytest.approx([0.025, 0.975], abs=0.0015)
    assert below[1] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    "state", [(1, 1), (0.5, 200), (66, 936), (1000, 1e6), (3e8, 1e9), (9e3, 1e3)]
)
def test_interval_holds_the_middle_95_percent(state):
    assert stats.beta.cdf(Beta(*state).interval(), *state) == pytest.approx(
        [0.025, 0.975], abs=1e-6
    )


@pytest.mark.parametrize("state", [(1, 1), (0.5, 200), (66, 936), (1001, 1), (5e7, 1e9)])
def test_density_curves_are_the_beta_density(state):
    rates, heights = density(*state)
    assert heights == pytest.approx(stats.beta.pdf(rates, *state), rel=1e-4)
    assert np.diff(stats.beta.cdf([rates[0], rates[-1]], *state)) > 0.8


def test_point_estimates():
    seen, unseen = variants((7, 10), (0, 0), prior=(2, 2))
    assert (seen.mean, seen.map, seen.mle) == pytest.approx((9 / 14, 2 / 3, 0.7))
    assert (unseen.mle, unseen.lift, unseen.lift_interval, unseen.evidence) == (None,) * 4
    assert [v.map for v in variants((0, 0), (0, 9), (9, 9))] == [None, 0, 1]
    strong = variants((6, 100), (6, 100), prior=(20, 380))[0]
    assert (strong.alpha, strong.beta) == (26, 474)


sizes = st.sampled_from([0, 1, 2, 7, 100, 10**4, 10**9, 10**12, 5 * 10**14]) | st.integers(
    0, 10**12
)
shapes = st.sampled_from([2e-6, 0.01, 0.11, 0.5, 1, 30, 1e6, 9e11])


@settings(max_examples=400)
@given(
    cells=st.lists(st.tuples(sizes, sizes), min_size=2, max_size=3),
    prior=st.tuples(shapes, shapes),
    goal=st.sampled_from(["increase", "decrease"]),
    min_lift=st.sampled_from([None, 1e-9, 0.05, 0.99]),
    threshold=st.sampled_from([0.95, 0.5001, 0.999999]),
    min_trials=st.sampled_from([0, 100]),
    lift_prior=st.sampled_from([None, LiftPrior((0.001, 0.3), (0.9, 0.1), 10)]),
)
def test_any_counts_give_finite_json_without_a_warning(cells, **options):
    result = compare({i: (s, s + f) for i, (s, f) in enumerate(cells)}, **options)
    json.dumps(asdict(result), allow_nan=False)
    assert sum(variant.p_best for variant in result.variants) == pytest.approx(1, abs=1e-5)
    for variant in result.variants:
        assert 0 <= variant.interval[0] <= variant.interval[1] <= 1
        assert variant.mc_error < 1e-5
        assert all(map(math.isfinite, density(variant.alpha, variant.beta)[1]))
        if variant.lift is not None:
            assert variant.lift_interval[0] <= variant.lift <= variant.lift_interval[1]
