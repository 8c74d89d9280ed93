"""What the decision rule answers. Every figure is plain JSON: None where undefined, never NaN."""

from dataclasses import dataclass
from typing import Literal

from likelier.stats.inputs import Goal

Verdict = Literal["blocked", "confirmed", "futile", "flagged", "collecting"]
Status = Literal["ok", "warning", "failed", "unknown"]
# On a guardrail: harm is proof against peeking; or likely, or too few trials to say; or neither.
Harm = Literal["harmed", "in_doubt", "clear"]
Interval = tuple[float, float]


@dataclass(frozen=True, slots=True)
class VariantResult:
    """One variant on one metric. Comparisons with the control are None for the control itself."""

    key: str
    successes: int
    failures: int
    pending: int
    junk: int
    alpha: float
    beta: float
    mean: float
    map: float | None
    mle: float | None
    interval: Interval
    p_beats_control: float | None  # "beats" and "best" follow the metric's goal
    mc_error: float
    p_best: float
    expected_loss: float  # rate given up by choosing this variant, on average
    lift: float | None  # under the learnt prior where there is one
    lift_interval: Interval | None
    raw_lift: float | None  # from the Beta states alone
    evidence: float | None  # e-value for "better"; confirms at Result.evidence_needed
    flagged: bool
    confirmed: bool
    harm: Harm | None  # only for a challenger on a guardrail

    @property
    def trials(self) -> int:
        return self.successes + self.failures


@dataclass(frozen=True, slots=True)
class MetricResult:
    key: str
    goal: Goal
    guardrail: bool
    variants: tuple[VariantResult, ...]


@dataclass(frozen=True, slots=True)
class Check:
    """One of the model's assumptions, held against the data."""

    key: str  # split, units, steady, week, prior or arrival
    status: Status
    message: str
    next_step: str | None = None


@dataclass(frozen=True, slots=True)
class Peeking:
    warning: str
    looks: int  # those that saw new counts
    false_flag_chance: float


@dataclass(frozen=True, slots=True)
class Peeks:
    """All that is remembered of earlier looks, to be handed to the next one."""

    looks: int = 0
    trials: int = 0  # at the latest look
    successes: int = 0
    information: float = 0.0  # at the latest look that could have flagged a variant
    elapsed: float = 0.0  # how far its logarithm has moved since the first such look
    unflagged: tuple[float, ...] = ()  # where never-flagged ties would stand now, in fixed bands


@dataclass(frozen=True, slots=True)
class Result:
    threshold: float
    verdict: Verdict
    leader: str | None
    reason: str
    next_step: str
    metrics: tuple[MetricResult, ...]
    checks: tuple[Check, ...]
    peeking: Peeking
    evidence_needed: float
    units_left: int | None  # roughly, over all variants, to a confirmed or futile verdict
    lift_note: str | None

    @property
    def variants(self) -> tuple[VariantResult, ...]:
        """The variants on the deciding metric, control first."""
        return self.metrics[0].variants


@dataclass(frozen=True, slots=True)
class Wait:
    """Units over all variants, and days, that half of experiments need, and that 80% do."""

    median_units: int
    p80_units: int
    median_days: int | None  # None unless the daily units are known
    p80_days: int | None


@dataclass(frozen=True, slots=True)
class Worth:
    """What a kind of result is worth, by Bayes' rule."""

    true_positive: float  # how often an idea that really wins gets it
    false_positive: float  # how often one that changes nothing does
    chance_real: float


@dataclass(frozen=True, slots=True)
class Plan:
    """What to expect if one challenger truly gains `min_lift`."""

    rate: float
    min_lift: float
    win_share: float
    looks: int  # assumed: evenly spaced, up to confirmation.p80_units
    first_flag: Wait  # until any of those looks has flagged it, if only for a moment
    flag: Wait  # for one look, taken then, to flag it
    confirmation: Wait
    flag_worth: Worth  # a flag at any of the looks
    confirmation_worth: Worth
    repeat_worth: Worth  # confirmed, and confirmed again in a second experiment
