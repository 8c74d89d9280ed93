"""What the decision rule is given: the counts, and the settings that it judges them by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

Goal = Literal["increase", "decrease"]

MIN_HISTORY = 10  # finished experiments that it takes to learn a LiftPrior


@dataclass(frozen=True, slots=True)
class LiftPrior:
    """True log lifts as past experiments showed them: a mixture of zero-centred normals."""

    scales: tuple[float, ...]
    weights: tuple[float, ...]
    experiments: int


@dataclass(frozen=True, slots=True)
class Rule:
    threshold: float = 0.95
    min_trials: int = 100
    min_lift: float | None = None
    min_days: float = 0
    weights: Sequence[float] | None = None  # None: no split was declared, so an uneven one warns
    lift_prior: LiftPrior | None = None


class Counts(NamedTuple):
    successes: int
    failures: int
    pending: int = 0  # units whose conversion window is still open
    junk: int = 0


@dataclass(frozen=True, slots=True)
class MetricCounts:
    key: str
    counts: Sequence[Counts]  # one for each variant, control first
    prior: tuple[float, float] = (1, 1)
    goal: Goal = "increase"
    guardrail: bool = False


@dataclass(frozen=True, slots=True)
class Observed:
    variants: Sequence[str]  # control first
    metrics: Sequence[MetricCounts]  # the first one decides
    conflicted: int | None = None  # None for bare counts, which name no units
    reassigned: int = 0  # people whose several ids saw different variants
    shared_id: tuple[str, int] | None = None  # one that many visitors share, and how many do
    # The deciding metric as (successes, failures), by day and then by variant.
    days: Sequence[Sequence[tuple[int, int]]] = ()
    span_days: float | None = None  # from the launch to the last counted trial; None if untimed
    arriving: bool | None = None  # None where no more events are expected
