import math

import pytest

from benchmarks.statistics import planner
from likelier import plan
from likelier.stats.planning import worth


@pytest.mark.parametrize("case", planner.CASES, ids=str)
def test_planned_units_are_within_15_percent_of_simulation(case):
    assert planner.planned_over_simulated(**case, runs=1500) == pytest.approx([1] * 6, abs=0.15)


def test_a_single_look_needs_the_textbook_sample():
    textbook = 2 * (1.6449 + 0.8416) ** 2 * (0.05 * 0.95 + 0.055 * 0.945) / 0.005**2
    assert plan(0.05, 0.1).flag.p80_units == pytest.approx(textbook, rel=0.01)


def test_days_follow_from_daily_units_and_min_days():
    assert plan(0.05, 0.1).confirmation.median_days is None
    wait = plan(0.05, 0.1, daily_units=3000).confirmation
    assert wait.p80_days == math.ceil(wait.p80_units / 3000)
    assert plan(0.05, 0.1, daily_units=1e6, min_days=7).confirmation.median_days == 7


def test_even_a_huge_lift_waits_for_min_trials():
    assert plan(0.2, 3, variants=3).confirmation.median_units == 300


def test_bayes_rule():
    first = worth(0.0001, 0.99, 0.01).chance_real
    assert first == pytest.approx(0.0098, abs=5e-5)
    assert worth(first, 0.99, 0.01).chance_real == pytest.approx(0.495, abs=5e-4)
    assert worth(0.3, 0.05, 0.001).chance_real == pytest.approx(0.955, abs=5e-4)


def test_a_flag_is_worth_less_than_a_confirmation_and_that_less_than_a_repeat():
    usual = plan(0.05, 0.1)
    assert usual.flag_worth.chance_real == pytest.approx(0.27, abs=0.03)
    assert usual.confirmation_worth.chance_real == pytest.approx(0.08 / (0.08 + 0.045))
    assert usual.repeat_worth.chance_real == pytest.approx(worth(0.64, 0.8, 0.05).chance_real)
    assert plan(0.05, 0.1, win_share=0.5).flag_worth.chance_real > 0.7


@pytest.mark.parametrize("rate", [1e-7, 0.01, 0.5, 0.9999])
@pytest.mark.parametrize("min_lift", [1e-5, 0.05, 0.99])
@pytest.mark.parametrize("weights", [(1, 1), (1, 999)])
def test_extreme_settings_give_a_plan_in_order(rate, min_lift, weights):
    if rate * min_lift**2 < 1e-13:
        with pytest.raises(ValueError, match="too small"):
            plan(rate, min_lift, weights=weights, goal="decrease")
        return
    found = plan(rate, min_lift, weights=weights, goal="decrease")
    for wait in (found.first_flag, found.flag, found.confirmation):
        assert 200 <= wait.median_units <= wait.p80_units <= found.confirmation.p80_units


def test_nearly_every_winner_is_confirmed_where_min_trials_is_all_that_waits():
    assert plan(0.05, 0.1, min_trials=10**6).confirmation_worth.true_positive > 0.99


@pytest.mark.parametrize("case", planner.AMOUNT_CASES, ids=str)
def test_planned_units_for_an_amount_are_within_20_percent_of_simulation(case):
    assert planner.amount_planned_over_simulated(**case) == pytest.approx([1, 1], abs=0.2)


def test_a_single_look_at_an_amount_needs_the_textbook_sample():
    found = plan(mean=4, spread=20, min_lift=0.02)
    assert found.flag.p80_units == pytest.approx(4 * (2.4865 * 20 / 0.08) ** 2, rel=0.02)
    assert (found.rate, found.mean, found.spread) == (None, 4, 20)


@pytest.mark.parametrize("spread", [1e-4, 1, 1e4])
@pytest.mark.parametrize("min_lift", [1e-3, 0.05, 0.99])
@pytest.mark.parametrize("goal", ["increase", "decrease"])
def test_extreme_amounts_give_a_plan_in_order(spread, min_lift, goal):
    found = plan(mean=1, spread=spread, min_lift=min_lift, goal=goal)
    for wait in (found.first_flag, found.flag, found.confirmation):
        assert 200 <= wait.median_units <= wait.p80_units <= found.confirmation.p80_units


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"mean": 4}, "spread"),
        ({"mean": -4, "spread": 1}, "mean"),
        ({"rate": 0.1, "mean": 4}, "both"),
    ],
)
def test_an_amount_needs_a_positive_mean_and_a_spread(settings, cause):
    with pytest.raises(ValueError, match=cause):
        plan(min_lift=0.1, **settings)
