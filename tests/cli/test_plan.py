import json
from dataclasses import asdict

from click.testing import CliRunner

import likelier
from likelier.cli import main


def plan(line):
    return CliRunner(catch_exceptions=False).invoke(main, ["plan", *line.split()])


def test_it_shows_units_days_and_what_a_result_is_worth():
    wait = likelier.plan(0.05, 0.1, daily_units=3000).confirmation
    output = plan("--rate 0.05 --min-lift 0.1 --daily-units 3000").output
    assert f"{wait.median_units:,} ({wait.median_days} days)" in output
    assert "If 10% of ideas really win" in output
    assert "64.0%" in output


def test_json_is_the_plan_for_the_options_given():
    done = plan("--rate 0.2 --min-lift 0.1 --weights 2,1,1 --goal decrease --win-share 0.3 --json")
    expected = likelier.plan(0.2, 0.1, weights=(2, 1, 1), goal="decrease", win_share=0.3)
    assert json.loads(done.output) == asdict(expected)


def test_a_percentage_given_for_a_rate_is_refused():
    done = plan("--rate 5 --min-lift 0.1")
    assert done.exit_code == 1
    assert "rate must be a number above 0 and below 1" in done.stderr


def test_a_quick_plan_mentions_the_week_that_live_events_wait():
    assert "min_days" in plan("--rate 0.05 --min-lift 0.1 --daily-units 50000").output
