"""The one assignment function, and its parts for clients that assign by themselves."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from likelier.assignment.buckets import bucket, shares
from likelier.experiments.model import Experiment, Variant


class Assignment(msgspec.Struct, frozen=True):
    variant: str
    value: Any
    enrolled: Annotated[bool, Meta(description="Whether the unit is in the experiment")]


def choose(experiment: Experiment, unit: str, now: datetime) -> Assignment:
    if is_enrolling(experiment, now):
        number = bucket(experiment.seed, unit)
        for variant, buckets in zip(experiment.variants, shares_of(experiment), strict=True):
            if number in buckets:
                return Assignment(variant.key, variant.value, True)
    variant = fallback(experiment)
    return Assignment(variant.key, variant.value, False)


def is_enrolling(experiment: Experiment, now: datetime) -> bool:
    return experiment.is_live(now) and not experiment.imported


def is_public(experiment: Experiment) -> bool:
    """Whether it may be listed for anyone who holds a public key."""
    return experiment.status != "draft" and not experiment.imported


def shares_of(experiment: Experiment) -> tuple[range, ...]:
    return shares(tuple([variant.weight for variant in experiment.variants]), experiment.traffic)


def fallback(experiment: Experiment) -> Variant:
    """For units that are not enrolled: the variant decided on, or else the control."""
    decided = experiment.decision.variant if experiment.decision else None
    return next((v for v in experiment.variants if v.key == decided), experiment.variants[0])
