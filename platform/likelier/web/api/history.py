import msgspec
from flask import Blueprint, Response

from likelier.access.roles import May
from likelier.experiments import past
from likelier.stats.inputs import LiftPrior
from likelier.web.bodies import json_response
from likelier.web.context import database
from likelier.web.guard import requires
from likelier.web.openapi import documented

blueprint = Blueprint("api_history", __name__, url_prefix="/api/v1")


class AmountLessons(msgspec.Struct):
    finished: int
    lift_prior: LiftPrior | None
    win_share: float | None


class Lessons(msgspec.Struct):
    """`lift_prior` and `win_share` are of rates, and null while there is too little history."""

    finished: int
    blocked: int
    lift_prior: LiftPrior | None
    win_share: float | None
    suggested_priors: dict[str, past.Suggestion]
    amounts: AmountLessons


@blueprint.get("/history")
@requires(May.READ)
@documented(Lessons)
def read() -> Response:
    """What finished experiments teach.

    The prior on lifts that a new experiment would take, the share of challengers that truly won,
    and a Beta prior for each metric. Amounts are learnt apart from rates.
    """
    found = past.load(database())
    lessons = found.lift_prior, found.win_share, found.suggested_priors
    lifts = found.lifts["amount"]
    amounts = AmountLessons(len(lifts.finished), lifts.prior, lifts.win_share)
    return json_response(Lessons(len(found.finished), found.blocked, *lessons, amounts))
