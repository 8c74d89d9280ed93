"""The rule for alerts, over made-up runs of verdicts that are looked at each minute."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likelier.reports.claims import Claim, Seen, review

START, HOLD = datetime(2027, 1, 1, tzinfo=UTC), timedelta(minutes=10)


def told(*spells, stored="[]"):
    """A spell is ("verdict [leader] [others flagged]", minutes, concerns…).

    Gives (minute, what was told).
    """
    claims, said, minute, last, since = (
        msgspec.json.decode(stored, type=list[Claim]),
        [],
        0,
        None,
        START,
    )
    for words, minutes, *concerns in spells:
        verdict, *flagged = words.split()
        standing = (verdict, flagged[0] if flagged else None)
        if standing != last:
            last, since = standing, START + timedelta(minutes=minute)
        for _ in range(minutes):
            now = START + timedelta(minutes=minute)
            seen = Seen(*standing, since, flagged, concerns)
            outcome = review(claims, seen, now, HOLD)
            said += [(minute, f"retracted {claim.leader}") for claim in outcome.retracted]
            if made := outcome.made:
                said.append((minute, f"{made.verdict} {made.leader or ''}".strip()))
            if outcome.concerned:
                said.append((minute, "concern"))
            minute += 1
    return said


@pytest.mark.parametrize("verdict", ["confirmed B", "futile", "blocked", "flagged B"])
def test_a_verdict_is_told_once_when_it_has_held(verdict):
    assert told((verdict, 9), ("collecting", 60)) == []
    assert told((verdict, 5000)) == [(10, verdict)]


@pytest.mark.parametrize("then", ["collecting", "flagged A"])
def test_a_win_that_loses_its_flag_is_retracted(then):
    assert told(("confirmed B", 20), (then, 60))[:2] == [(10, "confirmed B"), (30, "retracted B")]


def test_a_win_that_is_blocked_is_retracted_first():
    assert told(("confirmed B", 20), ("blocked", 60))[1:] == [(30, "retracted B"), (30, "blocked")]


def test_a_win_that_keeps_its_flag_is_neither_retracted_nor_told_again():
    assert told(*[("confirmed B", 600), ("flagged B", 600)] * 3) == [(10, "confirmed B")]
    overtaken = told(("confirmed B", 20), ("confirmed C B", 60))
    assert overtaken == [(10, "confirmed B"), (30, "confirmed C")]


def test_blips_retract_nothing():
    assert told(*[("confirmed B", 30), ("blocked", 4)] * 20) == [(10, "confirmed B")]


def test_a_retraction_is_not_put_off_by_wavering():
    among_losses = told(("confirmed B", 20), *[("collecting", 3), ("blocked", 3)] * 20)
    assert among_losses == [(10, "confirmed B"), (30, "retracted B")]
    with_returns = told(("confirmed B", 20), *[("collecting", 8), ("confirmed B", 1)] * 20)
    assert with_returns == [(10, "confirmed B"), (31, "retracted B")]


def test_a_confirmed_flag_is_retracted_once():
    said = told(("flagged B", 20), ("confirmed B", 20), ("collecting", 60))
    assert [what for _, what in said] == ["flagged B", "confirmed B", "retracted B"]


def test_a_retracted_win_is_told_again_after_two_hours():
    said = told(("confirmed B", 20), ("collecting", 20), ("confirmed B", 500))
    assert said[2:] == [(160, "confirmed B")]


@pytest.mark.parametrize(("minutes", "most"), [(5, 0), (15, 2), (100, 2), (600, 4), (2000, 6)])
def test_two_weeks_of_wavering_at_any_pace_give_no_stream(minutes, most):
    spells = [("flagged B", minutes), ("collecting", minutes)] * (14 * 720 // minutes)
    assert len(told(*spells)) == most


def test_a_nightly_job_that_sends_one_variant_at_a_time_alerts_once():
    assert told(*[("blocked", 30), ("collecting", 1410)] * 7) == [(10, "blocked")]


@pytest.mark.parametrize("verdict", ["confirmed B", "futile"])
def test_a_later_concern_is_told_once_when_it_has_held(verdict):
    plain, loss = (verdict, 20), (verdict, 60, "revenue")
    assert told(plain, *[(verdict, 9, "revenue"), (verdict, 1)] * 20) == [(10, verdict)]
    assert told(*[plain, loss] * 20) == [(10, verdict), (30, "concern")]
    assert told(loss, plain, loss) == [(10, verdict)]
    assert told(loss, (verdict, 60, "revenue", "speed")) == [(10, verdict), (70, "concern")]


def test_a_concern_about_another_leader_is_not_held_against_the_first():
    said = told(("confirmed B", 20), ("confirmed C B", 60, "revenue"))
    assert said == [(10, "confirmed B"), (30, "confirmed C")]


def test_a_claim_of_the_release_is_followed_up_only_for_a_concern():
    stored = """[{"verdict": "confirmed", "leader": "B", "times": 1, "audience": [1], "true": true,
        "made_at": "2026-12-01T00:00:00Z", "since": "2026-12-01T00:00:00Z", "untrue_for": "P0D"}]"""
    assert told(("confirmed B", 600), stored=stored) == []
    assert told(("confirmed B", 600, "revenue"), stored=stored) == [(10, "concern")]


VERDICTS = ["collecting", "blocked", "futile", "confirmed B", "flagged B", "confirmed A"]


@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(VERDICTS), st.integers(1, 150)), max_size=12))
def test_every_win_that_is_gone_has_been_retracted_and_nothing_else_has(spells):
    said = [what.split()[0] for _, what in told(*spells, ("collecting", 11)) if what.endswith("B")]
    assert said[:1] != ["retracted"]
    assert said[-1:] in ([], ["retracted"])
    assert all(a != b for a, b in pairwise(said))
