import msgspec
import pytest

from likelier import compare
from likelier.stats.inputs import Counts, MetricCounts, Observed, Rule
from likelier.stats.results import Result
from likelier.stats.rule import decide

CLEAR_WIN = [(1000, 20_000), (1300, 20_000)]
TIE = [(1000, 20_000), (1000, 20_000)]


def judge(*counts, **settings):
    return compare(dict(zip("ABCDE", counts, strict=False)), **settings)


def metric(key, counts, **settings):
    return MetricCounts(key, [Counts(s, n - s) for s, n in counts], **settings)


def guarded(deciding, refunds):
    guardrail = metric("refund", refunds, goal="decrease", guardrail=True)
    observed = Observed("ABC"[: len(deciding)], [metric("purchase", deciding), guardrail])
    return decide(observed, Rule())[0]


@pytest.mark.parametrize(
    ("counts", "settings", "chance", "verdict", "leader"),
    [
        ([(50, 1000), (65, 1000)], {}, 0.92448, "collecting", None),
        ([(100, 1000), (123, 1000)], {}, 0.94861, "collecting", None),
        ([(100, 1000), (124, 1000)], {}, 0.95536, "flagged", "B"),
        ([(124, 1000), (100, 1000)], {}, 0.04464, "flagged", "A"),
        ([(100, 1000), (124, 1000)], {"threshold": 0.99}, 0.95536, "collecting", None),
        ([(0, 2), (2, 2)], {"min_trials": 1}, 0.95, "collecting", None),
        ([(0, 5), (3, 5)], {}, 0.96970, "collecting", None),
        ([(0, 5), (3, 5)], {"min_trials": 5}, 0.96970, "flagged", "B"),
        ([(0, 2000), (0, 100)], {"weights": [95, 5]}, 0.95195, "collecting", None),
        ([(0, 100), (0, 2000)], {"weights": [5, 95]}, 0.04805, "collecting", None),
        ([(0, 0), (0, 0)], {}, 0.5, "collecting", None),
        ([(0, 20), (0, 20)], {}, 0.5, "collecting", None),
        ([(1000, 1000), (1000, 1000)], {}, 0.5, "collecting", None),
        ([(10, 200), (20, 200)], {}, 0.96998, "flagged", "B"),
        ([(50, 1000), (70, 1000)], {"goal": "decrease"}, 0.03015, "flagged", "A"),
        ([(0, 0), (30, 300), (30, 300)], {"weights": [1, 1, 1]}, 0.10265, "blocked", None),
        ([(8502, 44700), (8279, 45489)], {}, 0.00078, "confirmed", "A"),
        (CLEAR_WIN, {}, 1, "confirmed", "B"),
        (CLEAR_WIN[::-1], {"goal": "decrease", "min_lift": 0.2}, 1, "confirmed", "B"),
        (CLEAR_WIN, {"weights": [3, 1]}, 1, "blocked", None),
        (TIE, {}, 0.5, "collecting", None),
        (TIE, {"min_lift": 0.2}, 0.5, "futile", None),
        (TIE, {"min_lift": 0.2, "goal": "decrease"}, 0.5, "futile", None),
        (TIE, {"min_lift": 0.02}, 0.5, "collecting", None),
        ([*TIE, (60, 1000)], {"min_lift": 0.2}, 0.5, "collecting", None),
    ],
)
def test_worked_examples(counts, settings, chance, verdict, leader):
    result = judge(*counts, **settings)
    assert result.variants[1].p_beats_control == pytest.approx(chance, abs=1e-5)
    assert (result.verdict, result.leader) == (verdict, leader)
    assert [v.key for v in result.variants if v.flagged] == ([leader] if leader else [])
    assert any(v.confirmed for v in result.variants) == (verdict == "confirmed")
    assert msgspec.json.decode(msgspec.json.encode(result), type=Result) == result


def test_the_same_counts_give_the_same_answer():
    assert len({judge((100, 1000), (123, 1000)) for _ in range(20)}) == 1


def test_three_equal_variants_share_being_best_and_tie_with_the_control():
    variants = judge(*[(10, 100)] * 3).variants
    assert [v.p_best for v in variants] == pytest.approx([1 / 3] * 3)
    assert [v.p_beats_control for v in variants] == pytest.approx([None, 0.5, 0.5])


def test_the_leader_is_the_likeliest_best_of_several():
    result = judge(*CLEAR_WIN, (1400, 20_000), (1250, 20_000))
    assert (result.leader, result.evidence_needed) == ("C", 60)
    assert [v.confirmed for v in result.variants] == [False, True, True, True]


def test_the_control_is_flagged_only_if_likely_best_of_all():
    assert judge(*CLEAR_WIN[::-1], (1295, 20_000)).verdict == "collecting"
    assert judge(*CLEAR_WIN[::-1], (1000, 20_000)).next_step == "Keep A, the control."


def test_a_flag_says_what_it_is_worth_and_what_is_missing():
    result = judge((100, 1000), (124, 1000))
    assert "may be luck" in result.reason
    assert "10.0%" in result.reason
    assert "until the evidence reaches 20" in result.next_step
    assert "probably overstated" in result.lift_note


@pytest.mark.parametrize(
    ("counts", "span_days", "verdict"),
    [
        (CLEAR_WIN, None, "flagged"),
        (CLEAR_WIN, 6.9, "flagged"),
        (CLEAR_WIN, 7, "confirmed"),
        (TIE, 6.9, "collecting"),
        (TIE, 7, "futile"),
    ],
)
def test_no_final_verdict_comes_before_min_days(counts, span_days, verdict):
    observed = Observed("AB", [metric("purchase", counts)], span_days=span_days)
    result, _ = decide(observed, Rule(min_days=7, min_lift=0.2))
    assert (result.verdict, result.units_left) == (verdict, 0)
    assert ("7 days" in result.next_step) == (span_days != 7)


@pytest.mark.parametrize(
    ("refunds", "harm", "verdict"),
    [
        ([(200, 20_000), (205, 20_000)], "clear", "confirmed"),
        ([(0, 20_000), (0, 500)], "clear", "confirmed"),
        ([(200, 20_000), (240, 20_000)], "in_doubt", "flagged"),
        ([(0, 50), (0, 50)], "in_doubt", "flagged"),
        ([(0, 0), (0, 0)], "in_doubt", "flagged"),
        ([(200, 20_000), (400, 20_000)], "harmed", "blocked"),
    ],
)
def test_a_guardrail_holds_a_winner_back(refunds, harm, verdict):
    result = guarded(CLEAR_WIN, refunds)
    assert [v.harm for v in result.metrics[1].variants] == [None, harm]
    assert result.verdict == verdict
    assert ("refund" in result.reason + result.next_step) == (harm != "clear")


def test_a_harmful_challenger_is_out_and_the_next_best_wins():
    refunds = [(200, 20_000), (200, 20_000), (400, 20_000)]
    result = guarded([*CLEAR_WIN, (1600, 20_000)], refunds)
    assert (result.verdict, result.leader) == ("confirmed", "B")
    assert not result.variants[2].flagged
    assert "C harms refund" in result.reason


def test_other_metrics_are_judged_too_but_do_not_decide():
    metrics = [metric("purchase", TIE), metric("click", CLEAR_WIN), metric("new", [(0, 0)] * 2)]
    result, _ = decide(Observed("AB", metrics), Rule())
    assert result.verdict == "collecting"
    assert [each.variants[1].confirmed for each in result.metrics] == [False, True, False]


@pytest.mark.parametrize(
    ("counts", "settings", "final"),
    [
        ([(500, 10_000), (540, 10_000)], {}, "confirmed"),
        ([(540, 10_000), (500, 10_000), (490, 10_000)], {}, "confirmed"),
        ([(540, 10_000), (500, 10_000)], {"goal": "decrease"}, "confirmed"),
        ([(500, 10_000), (500, 10_000)], {"min_lift": 0.05}, "futile"),
    ],
)
def test_units_left_is_about_when_the_same_rates_reach_a_final_verdict(counts, settings, final):
    growth = 1 + judge(*counts, **settings).units_left / sum(n for _, n in counts)

    def verdict_after(factor):
        return judge(
            *[(round(s * factor), round(n * factor)) for s, n in counts], **settings
        ).verdict

    assert verdict_after(0.85 * growth) != final
    assert verdict_after(1.15 * growth) == final


def test_no_end_is_promised_for_a_tie_without_min_lift():
    assert judge(*TIE).units_left is None


def test_a_guardrail_without_data_says_so():
    assert "refund has 100 trials in A (now 0)" in guarded(CLEAR_WIN, [(0, 0), (0, 0)]).next_step


def test_a_confirmation_says_what_it_does_not_prove():
    assert "but" not in judge(*CLEAR_WIN, min_lift=0.1).reason
    assert "best of all is only 54.0%" in judge(*CLEAR_WIN, (1305, 20_000)).reason
    small_gain = judge((50_000, 10**6), (52_000, 10**6), min_lift=0.1)
    assert small_gain.verdict == "confirmed"
    assert "below the 10% worth having" in small_gain.concerns[0].message
