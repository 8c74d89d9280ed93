"""What the results templates show of a look, beyond stats.wording."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from likelier import clock
from likelier.experiments.model import Experiment
from likelier.stats import wording
from likelier.stats.results import MetricResult, Result, VariantResult

_CHALLENGER_COLOURS = 7


def formula(metric: MetricResult, variant: VariantResult, threshold: float) -> str:
    """The same as an analyst writes it: "P(B>A) = 0.9245"."""
    value = variant.p_beats_control or 0
    shown = f"{value:.6f}" if 1e-6 <= value < 0.01 else wording.probability(value, threshold)
    relation, shown = (shown[0], shown[1:]) if shown[0] in "<>" else ("=", shown)
    return f"P(B{'>' if metric.goal == 'increase' else '<'}A) {relation} {shown}"


def beta(alpha: float, beta: float) -> str:
    return f"Beta({alpha:.15g}, {beta:.15g})"


def evidence(value: float) -> str:
    """Rounded down, so that it never seems to have reached what it has not."""
    return "1,000+" if value >= 1000 else f"{math.floor(10 * value) / 10:g}"


def json(value: object) -> str:
    """To be read: Jinja's `tojson` would spell every accent and ampersand as an escape."""
    return msgspec.json.encode(value).decode()


def brief(count: int) -> str:
    """A count that has to fit a narrow column."""
    if count < 10**7:
        return f"{count:,}"
    return f"{count / 1e6:,.{1 if count < 10**8 else 0}f}M"


def days(number: float) -> str:
    return "under a day" if number < 1 else wording.count(round(number), "day")


def days_between(start: datetime, end: datetime | None = None) -> float:
    return ((end or clock.now()) - start).total_seconds() / 86400


def has_ended(experiment: Experiment) -> bool:
    return experiment.status != "draft" and experiment.is_over(clock.now())


def roughly(number: int) -> str:
    return f"{float(f'{number:.2g}'):,.0f}"


def colour(index: int) -> str:
    """The CSS variable of a variant's colour. Grey is the control's alone."""
    return f"--series-{index and (index - 1) % _CHALLENGER_COLOURS + 1}"


def dashes(index: int) -> str:
    """The pattern of a variant's line, so that colour is not the only difference."""
    return ("", "", "8px,3px", "2px,2px")[index % 4]


def has_data(result: Result) -> bool:
    return any(variant.trials for variant in result.variants)


def harmed(result: Result) -> set[str]:
    """The challengers that a guardrail has put out of the running."""
    return {v.key for metric in result.metrics for v in metric.variants if v.harm == "harmed"}


def contender(result: Result) -> VariantResult:
    """The challenger to sum the result up by: the leader, or else the nearest to leading."""
    out = harmed(result)
    return max(
        result.variants[1:],
        key=lambda v: (v.key == result.leader, v.key not in out, v.p_beats_control or 0),
    )


def featured(result: Result) -> Sequence[VariantResult]:
    """The variants that charts draw in colour. Once colours would repeat, the rest are faint."""
    few = len(result.variants) <= 1 + _CHALLENGER_COLOURS
    return result.variants if few else (result.variants[0], contender(result))


def is_backed(result: Result, key: str) -> bool:
    """Whether the verdict supports choosing this variant."""
    if result.verdict in ("futile", "blocked"):
        return key == result.variants[0].key
    return any(variant.confirmed and variant.key == key for variant in result.variants)


def headline(result: Result, *, over: bool = False) -> str:
    """What to do, in a few words. Once an experiment is over, what it showed."""
    control, leader = result.variants[0].key, result.leader
    match result.verdict:
        case "confirmed" if over:
            return f"{leader} is the confirmed winner"
        case "confirmed":
            return f"Keep {leader}" if leader == control else f"Ship {leader}"
        case "flagged":
            return f"{leader} leads, but is not confirmed{'' if over else ' yet'}"
        case "futile":
            return "Nothing to gain" if over else "Stop: nothing to gain"
        case "blocked" if any(check.status == "failed" for check in result.checks):
            return "Do not trust these results"
        case "blocked":
            return "A guardrail was harmed" if over else "Stop: a guardrail is harmed"
        case "collecting":
            return "No winner was found" if over else "Keep collecting"


def tone(metric: MetricResult, variant: VariantResult) -> str:
    """Grey until the evidence is decisive."""
    if variant.harm == "harmed" or metric.variants[0].confirmed:
        return "bad"
    return "good" if variant.confirmed else "caution" if variant.flagged else "neutral"


class LiftAxis(NamedTuple):
    """One scale around zero for all of a metric's lift intervals."""

    low: float
    high: float

    def place(self, lift: float) -> float:
        """From 0 to 100. What lies beyond an end is drawn at that end."""
        return round(100 * min(max((lift - self.low) / (self.high - self.low), 0), 1), 2)


def lift_axis(variants: Sequence[VariantResult]) -> LiftAxis:
    # A variant with next to no data has an endless interval, which must not flatten the others.
    reaches = [
        min(max(map(abs, v.lift_interval)), max(1, 2 * abs(v.lift)))
        for v in variants
        if v.lift is not None and v.lift_interval
    ]
    reach = max([*reaches, 1e-4])
    unit = 10.0 ** math.floor(math.log10(reach))
    high = next(step * unit for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15) if step * unit >= reach)
    return LiftAxis(-min(high, 1), high)
