"""What a look produces."""

from dataclasses import dataclass
from datetime import datetime

import msgspec

from likelier.stats.results import Interval, Result, Verdict


class Excluded(msgspec.Struct, frozen=True):
    """Events that were not counted. `conflicted` units saw two variants, and count in the first."""

    conflicted: int = 0
    junk: int = 0
    before_exposure: int = 0
    outside_period: int = 0


@dataclass(frozen=True)
class _Heading:
    experiment: str
    computed_at: datetime
    stale: bool


@dataclass(frozen=True)
class Results(Result, _Heading):
    """The verdict at one look, with every figure behind it."""

    excluded: Excluded
    days_left: float | None  # roughly, at the pace so far

    @property
    def units(self) -> int:
        return sum(variant.trials + variant.pending for variant in self.variants)


class VariantPoint(msgspec.Struct, frozen=True):
    key: str
    successes: int | None  # None for an amount
    failures: int | None
    p_beats_control: float | None
    lift: float | None
    lift_interval: Interval | None


class Point(msgspec.Struct, frozen=True):
    """One look in an experiment's history, on the deciding metric."""

    computed_at: datetime
    verdict: Verdict
    leader: str | None
    variants: tuple[VariantPoint, ...]

    @classmethod
    def of(cls, results: Results) -> "Point":
        variants = tuple(
            VariantPoint(v.key, v.successes, v.failures, v.p_beats_control, v.lift, v.lift_interval)
            for v in results.variants
        )
        return cls(results.computed_at, results.verdict, results.leader, variants)


decode_results = msgspec.json.Decoder(Results).decode
decode_point = msgspec.json.Decoder(Point).decode


def encode(document: object) -> str:
    return msgspec.json.encode(document).decode()
