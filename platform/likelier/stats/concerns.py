"""What a careful analyst would bring up beside a verdict, which is about one metric alone."""

from collections.abc import Iterator, Sequence

from likelier.stats import outlook, wording
from likelier.stats.evidence import evidence_needed
from likelier.stats.inputs import Rule
from likelier.stats.measure import Measured
from likelier.stats.results import Concern, MetricResult

_LOWEST_THRESHOLD = 0.95  # so that at most 5% of harmless changes ever get a concern for harm
_DOUBT = 0.025  # the chance of beating the control, below which its 95% interval shows a loss


def evidence_for_concern(variants: int, other_metrics: int, threshold: float) -> float:
    """Each challenger, on each metric, gets an equal share of the allowed error."""
    return evidence_needed(variants, max(threshold, _LOWEST_THRESHOLD)) * other_metrics


def against_shipping(
    measured: Sequence[Measured], metrics: Sequence[MetricResult], challenger: int, rule: Rule
) -> Iterator[Concern]:
    needed = evidence_for_concern(len(metrics[0].variants), len(metrics) - 1, rule.threshold)
    for each, metric in zip(measured[1:], metrics[1:], strict=True):
        if each.proven_worse(challenger, rule, needed):
            yield _other_metric(metric, challenger, "worse")
    deciding, variant = metrics[0], metrics[0].variants[challenger]
    if variant.flagged and outlook.falls_short(measured[0], [challenger], rule):
        message = (
            f"The gain of {variant.key} on {deciding.key} is proven to be below the "
            f"{wording.setting(rule.min_lift or 0)} worth having: {wording.effect(variant)}."
        )
        yield Concern("too_small", message, deciding.key, variant.key)


def doubts(
    measured: Sequence[Measured], metrics: Sequence[MetricResult], winner: int, rule: Rule
) -> Iterator[str]:
    """The other metrics on which a confirmed challenger looks worse, though that is not proven.

    A rate is often confirmed before a loss of revenue can be, and "Ship" must not stand beside it.
    Sums are few and are money, so they do not share the allowance with other metrics.
    """
    for each, metric in zip(measured[1:], metrics[1:], strict=True):
        allowed = _DOUBT if metric.kind == "sum" else _DOUBT / (len(metrics) - 1)
        if (metric.variants[winner].p_beats_control or 0) < allowed and each.seen_better(
            0, winner, rule
        ):
            yield metric.key


def against_dropping(
    measured: Sequence[Measured],
    metrics: Sequence[MetricResult],
    running: Sequence[int],
    rule: Rule,
) -> Iterator[Concern]:
    needed = evidence_for_concern(len(metrics[0].variants), len(metrics) - 1, rule.threshold)
    for each, metric in zip(measured[1:], metrics[1:], strict=True):
        for challenger in running:
            if each.proven_better(challenger, rule, needed):
                yield _other_metric(metric, challenger, "better")


def silent_guardrails(measured: Sequence[Measured]) -> Iterator[Concern]:
    if not any(measured[0].trials):
        return
    for metric in (each.metric for each in measured):
        if metric.guardrail and not metric.has_events:
            with_value = " with a value" * (metric.kind in ("sum", "average"))
            message = (
                f"The guardrail {metric.key} has never had an event{with_value}, so it guards "
                "nothing: check that its events are sent."
            )
            yield Concern("no_data", message, metric.key)


def _other_metric(metric: MetricResult, index: int, how: str) -> Concern:
    control, variant = metric.variants[0], metric.variants[index]
    message = (
        f"{variant.key} is proven {how} than {control.key} on {metric.key}: "
        f"{wording.effect(variant)}."
    )
    return Concern("metric", message, metric.key, variant.key)
