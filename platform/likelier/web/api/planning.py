import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import msgspec
from flask import Blueprint, Response
from msgspec import Meta

import likelier
from likelier.access.roles import May
from likelier.errors import InvalidError
from likelier.experiments import past
from likelier.experiments.model import MAX_VARIANTS, Prior, Weight
from likelier.stats.arguments import MOST_TRIALS
from likelier.stats.inputs import Goal
from likelier.stats.results import Plan, Result
from likelier.validation import Name
from likelier.web.bodies import json_response, read_json, read_query
from likelier.web.context import database
from likelier.web.guard import requires
from likelier.web.openapi import documented

blueprint = Blueprint("api_planning", __name__, url_prefix="/api/v1")

Share = Annotated[float, Meta(ge=1e-9, lt=1)]
Lift = Annotated[float, Meta(ge=1e-6, le=100, description="Relative: 0.1 is 10%")]
Count = Annotated[int, Meta(ge=0, le=MOST_TRIALS)]


class _Rule(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    threshold: Annotated[float, Meta(gt=0.5, lt=1)] = 0.95
    min_trials: Count = 100
    goal: Goal = "increase"


class PlanQuery(_Rule, kw_only=True):
    rate: Share
    min_lift: Lift
    daily_units: Annotated[float, Meta(ge=0.01, le=1e12)] | None = None
    variants: Annotated[int, Meta(ge=2, le=MAX_VARIANTS)] | None = None
    weights: Annotated[str, Meta(max_length=1000, description="Control first: 90,10")] = ""
    min_days: Annotated[float, Meta(ge=0, le=3660)] = 0
    win_share: Share | None = None


class Tally(msgspec.Struct, forbid_unknown_fields=True):
    key: Name | int
    successes: Count
    trials: Count
    weight: Weight | None = None


class Comparison(_Rule, kw_only=True):
    """The first variant is the control. Without weights, an uneven split only warns."""

    variants: Annotated[list[Tally], Meta(min_length=2, max_length=MAX_VARIANTS)]
    prior: Prior = Prior()
    min_lift: Lift | None = None


@blueprint.get("/plan")
@requires(May.READ)
@documented(Plan, query=PlanQuery)
def plan() -> Response:
    """The units and days that an experiment needs, and what its result will be worth.

    `win_share` is the share of ideas that really win: by default that of your past experiments,
    or 0.1 until there are enough of them.
    """
    return json_response(make_plan(read_query(PlanQuery)))


@blueprint.post("/compare")
@requires(May.READ)
@documented(Result, body=Comparison)
def compare() -> Response:
    """The verdict on counts at hand. Nothing is stored."""
    return json_response(make_comparison(read_json(Comparison)))


def make_plan(query: PlanQuery) -> Plan:
    try:
        weights = [float(part) for part in re.split("[,/]", query.weights) if query.weights]
    except ValueError:
        raise InvalidError.at("weights", "must be numbers such as 90,10") from None
    history = past.load(database())
    settings: dict[str, Any] = msgspec.structs.asdict(query) | {
        "weights": weights or None,
        "win_share": query.win_share or usual_win_share(history),
    }
    with _refusing():
        return likelier.plan(**settings, lift_prior=history.lift_prior)


def usual_win_share(history: past.Past) -> float:
    """The team's own where it is known. No history can show that ideas never or always win."""
    return 0.1 if history.win_share is None else min(max(history.win_share, 0.01), 0.99)


def make_comparison(asked: Comparison) -> Result:
    weights = [variant.weight for variant in asked.variants if variant.weight]
    counts: dict[str, tuple[int, int]] = {}
    for index, variant in enumerate(asked.variants):
        if str(variant.key) in counts:
            raise InvalidError.at(f"variants[{index}].key", "is used twice")
        if variant.successes > variant.trials:
            raise InvalidError.at(f"variants[{index}].successes", "cannot be more than the trials")
        if weights and not variant.weight:
            raise InvalidError.at(f"variants[{index}].weight", "give all variants one, or none")
        counts[str(variant.key)] = variant.successes, variant.trials
    with _refusing():
        return likelier.compare(
            counts,
            prior=(asked.prior.alpha, asked.prior.beta),
            threshold=asked.threshold,
            min_trials=asked.min_trials,
            min_lift=asked.min_lift,
            goal=asked.goal,
            weights=weights or None,
        )


@contextmanager
def _refusing() -> Iterator[None]:
    """Once each field is in range, only the lift or the weights can be at odds with the rest."""
    try:
        yield
    except ValueError as error:
        field = "min_lift" if "min_lift" in str(error) else "weights"
        raise InvalidError.at(field, str(error)) from None
