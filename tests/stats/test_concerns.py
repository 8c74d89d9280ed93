"""What is said beside a verdict, and the advice that follows from both."""

from dataclasses import replace

import msgspec
import pytest

from likelier import compare
from likelier.stats.inputs import Counts, MetricCounts, MetricSums, Observed, Rule, Sums
from likelier.stats.results import Peeks, Result
from likelier.stats.rule import decide

UNITS = 40_000


def rate(key, *successes, **settings):
    return MetricCounts(key, [Counts(s, UNITS - s) for s in successes], **settings)


def revenue(*variants):
    """Each variant's (buyers, what they spend on average), spread as an exponential is."""
    sums = [Sums(UNITS, n, n * mean, 2 * n * mean**2, 6 * n * mean**3) for n, mean in variants]
    return MetricSums("revenue", sums, automatic=True)


def judge(*metrics, **rule):
    return decide(Observed("ABC"[: len(metrics[0].variants)], metrics), Rule(**rule))[0]


def kinds(result):
    return [(concern.kind, concern.metric, concern.variant) for concern in result.concerns]


WIN, TIE = rate("purchase", 4000, 4680), rate("purchase", 4000, 4000)
COUPON = revenue((4000, 50), (4680, 50 * 0.86 / 1.17))


def test_a_plain_win_says_ship():
    result = judge(WIN, revenue((4000, 50), (4680, 50)))
    assert result.concerns == ()
    assert result.advice() == ("Ship B", "good", "ship", "Ship B.")


def test_a_coupon_that_loses_money_is_never_a_bare_ship():
    result = judge(WIN, COUPON)
    assert (result.verdict, kinds(result)) == ("confirmed", [("metric", "revenue", "B")])
    assert "B is proven worse than A on revenue: -14.0% (" in result.concerns[0].message
    assert result.advice() == (
        "B wins on purchase, with 1 concern",
        "caution",
        "weigh",
        "Weigh the concern about revenue before shipping B.",
    )
    tones = [result.tone_of(metric, metric.variants[1]) for metric in result.metrics]
    assert tones == ["caution", "bad"]
    assert "1 concern" in result.advice("stopped").headline


def test_a_loss_that_is_likely_and_not_yet_proven_is_no_concern_and_no_bare_ship_either():
    result = judge(WIN, revenue((4000, 50), (4680, 50 * 0.93 / 1.17)))
    assert (result.verdict, result.concerns, result.doubts) == ("confirmed", (), ("revenue",))
    assert result.tone_of(result.metrics[0], result.variants[1]) == "caution"
    assert result.advice()[:3] == (
        "B wins on purchase, but may lose on revenue",
        "caution",
        "weigh",
    )
    assert "not proven" in result.next_step


@pytest.mark.parametrize("stage", ["running", "ended", "stopped"])
def test_free_shipping_is_futile_with_its_gain_in_revenue(stage):
    result = judge(TIE, revenue((4000, 50), (4000, 65)), min_lift=0.1)
    assert (result.verdict, kinds(result)) == ("futile", [("metric", "revenue", "B")])
    assert "B is proven better than A on revenue: +30.0% (" in result.concerns[0].message
    headline, tone, _, next_step = result.advice(stage)
    assert (headline, tone) == ("No gain worth having on purchase, with 1 concern", "caution")
    assert next_step == "Weigh the concern about revenue before keeping A."


def test_a_winning_control_has_a_concern_if_the_challenger_earns_more():
    result = judge(rate("purchase", 4680, 4000), revenue((4680, 50), (4000, 80)))
    assert (result.leader, kinds(result)) == ("A", [("metric", "revenue", "B")])
    assert result.advice()[1:3] == ("caution", "keep")


def test_another_rate_that_is_proven_worse_is_a_concern_even_before_a_verdict():
    refunds = rate("refund", 200, 400, goal="decrease")
    assert kinds(judge(WIN, refunds)) == kinds(judge(TIE, refunds)) == [("metric", "refund", "B")]
    assert judge(TIE, refunds).advice()[:2] == ("Keep collecting, with 1 concern", "caution")


def test_a_concern_allows_for_the_number_of_metrics():
    worse = rate("click", 4000, 3710)
    assert len(judge(WIN, worse).concerns) == 1
    assert judge(WIN, worse, *(rate(str(i), 90, 90) for i in range(9))).concerns == ()


def test_a_loser_does_not_taint_the_winner():
    result = judge(rate("purchase", 4000, 4680, 4000), rate("click", 4000, 4000, 3000))
    assert result.advice().headline == "Ship B"


def test_a_concern_colours_its_metric_though_the_control_is_not_best_on_it():
    result = judge(rate("purchase", 4000, 4680, 4000), rate("click", 4000, 3000, 4000))
    clicks = result.metrics[1]
    assert [result.tone_of(clicks, v) for v in clicks.variants[1:]] == ["bad", "neutral"]


def test_a_gain_proven_smaller_than_min_lift():
    result = compare({"A": (500_000, 5 * 10**6), "B": (515_000, 5 * 10**6)}, min_lift=0.1)
    assert (result.verdict, kinds(result)) == ("confirmed", [("too_small", "conversion", "B")])
    assert "below the 10% worth having: +3.0% (+2.6% to +3.4%)" in result.concerns[0].message
    assert result.advice()[1:3] == ("caution", "weigh")


@pytest.mark.parametrize(
    "guardrail",
    [
        MetricCounts("refund", [Counts(0, UNITS), Counts(0, UNITS // 2)]),
        MetricSums("refund", [Sums(UNITS)] * 2),
    ],
)
def test_a_guardrail_that_never_had_an_event_is_a_concern_and_has_no_lift(guardrail):
    result = judge(WIN, replace(guardrail, goal="decrease", guardrail=True, has_events=False))
    assert (result.verdict, kinds(result)) == ("confirmed", [("no_data", "refund", None)])
    variant = result.metrics[1].variants[1]
    assert (variant.lift, variant.difference, variant.harm) == (None, None, None)


def test_nothing_is_a_concern_before_the_first_unit():
    empty = MetricCounts("purchase", [Counts(0, 0)] * 2, has_events=False)
    result = judge(empty, replace(empty, key="refund", guardrail=True))
    assert result.advice()[:2] == ("Waiting for data", "neutral")


def test_default_revenue_is_left_out_where_no_event_carried_a_value():
    valueless = MetricSums("revenue", [Sums(UNITS, valueless=4000)] * 2, automatic=True)
    assert judge(WIN, valueless) == judge(WIN)
    assert len(judge(WIN, replace(valueless, automatic=False)).metrics) == 2


def test_the_featured_challenger_is_in_the_running():
    refunds = rate("refund", 200, 200, 400, goal="decrease", guardrail=True)
    result = judge(rate("purchase", 4000, 4010, 4680), refunds)
    assert (result.leader, result.featured.key, result.harmed) == (None, "B", {"C"})
    assert not any(map(result.backs, "ABC"))


@pytest.mark.parametrize(
    ("successes", "rule", "stage", "headline", "tone", "action"),
    [
        (4680, {}, "draft", "Not started yet", "neutral", "none"),
        (4680, {}, "ended", "B is the confirmed winner", "good", "ship"),
        (4680, {}, "stopped", "B is the confirmed winner", "good", "none"),
        (3300, {}, "running", "Keep A", "good", "keep"),
        (4170, {}, "running", "B leads, but is not confirmed yet", "caution", "wait"),
        (4000, {}, "running", "Keep collecting", "neutral", "wait"),
        (4000, {}, "ended", "No winner was found", "neutral", "stop"),
        (4000, {"min_lift": 0.1}, "running", "Stop: nothing to gain", "neutral", "stop"),
        (4680, {"weights": [2, 1]}, "running", "Do not trust these results", "bad", "fix"),
    ],
)
def test_advice(successes, rule, stage, headline, tone, action):
    advice = judge(rate("purchase", 4000, successes), **rule).advice(stage)
    assert advice[:3] == (headline, tone, action)
    assert ("Keep collecting" in advice.next_step) == (action == "wait")


def test_what_the_first_release_stored_still_decodes():
    result = judge(WIN)
    stored = msgspec.to_builtins(result)
    del stored["concerns"]
    for metric in stored["metrics"]:
        del metric["kind"], metric["automatic"]
        for variant in metric["variants"]:
            del variant["trials"], variant["total"], variant["nonzero"], variant["standard_error"]
            del variant["difference"], variant["difference_interval"]
    decoded = msgspec.json.decode(msgspec.json.encode(stored), type=Result)
    assert decoded == result
    assert (decoded.variants[1].trials, decoded.variants[1].total) == (UNITS, 4680)

    observed = Observed("AB", [WIN])
    _, peeks = decide(observed, Rule())
    stored = msgspec.to_builtins(peeks)
    del stored["total"]
    assert decide(observed, Rule(), msgspec.convert(stored, Peeks))[1] == peeks
