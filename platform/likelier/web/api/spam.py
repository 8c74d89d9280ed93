import msgspec
from flask import Blueprint, Response

from likelier import validation
from likelier.access.roles import May
from likelier.junk import filters, review, rulings, training
from likelier.junk.bayes import Filter, Judgement
from likelier.web.bodies import json_response, read_body, read_json, read_query
from likelier.web.context import database
from likelier.web.guard import caller, requires
from likelier.web.openapi import documented

blueprint = Blueprint("api_spam", __name__, url_prefix="/api/v1/spam")


class FilterState(Filter, frozen=True, kw_only=True):
    holding: bool  # false until it has learnt enough

    @classmethod
    def of(cls, found: Filter) -> "FilterState":
        return cls(**msgspec.structs.asdict(found), holding=found.ready)


class FilterList(msgspec.Struct):
    filters: list[FilterState]


class MessageList(msgspec.Struct):
    messages: list[review.Message]


class Released(msgspec.Struct):
    released: int


@blueprint.get("/filters")
@requires(May.READ)
@documented(FilterList)
def index() -> Response:
    """List the spam filters, of which each metric key can have one."""
    return _all_filters()


@blueprint.post("/filters")
@requires(May.EDIT)
@documented(FilterState, body=training.Training)
def train() -> Response:
    """Train a metric's spam filter.

    The examples add to what it knows, and those it has had before are not learnt twice. No count
    changes: only conversions that arrive later are judged by it.
    """
    given = validation.decode(read_body(), training.Training)
    return json_response(FilterState.of(training.train(database(), given)))


@blueprint.delete("/filters")
@requires(May.EDIT)
@documented(FilterList, query=filters.OfMetric)
def forget() -> Response:
    """Delete a metric's spam filter. What it has held stays held."""
    training.forget(database(), read_query(filters.OfMetric).metric)
    return _all_filters()


@blueprint.post("/check")
@requires(May.EDIT)
@documented(Judgement, body=filters.Trial)
def check() -> Response:
    """Ask what a metric's filter makes of a text. Nothing is stored."""
    return json_response(filters.try_out(database(), read_json(filters.Trial)))


@blueprint.get("/messages")
@requires(May.EDIT)
@documented(MessageList, query=review.Query)
def messages() -> Response:
    """List a metric's held, or counted, conversions that have a text, newest first."""
    return json_response(MessageList(review.list_messages(database(), read_query(review.Query))))


@blueprint.put("/messages/<int:batch>/<int:position>")
@requires(May.EDIT)
@documented(rulings.Mark, body=rulings.Mark)
def mark(batch: int, position: int) -> Response:
    """Hold a conversion as spam, or release it.

    `batch` is that of the request that sent it, and `position` its place there, from 0.
    """
    given = read_json(rulings.Mark)
    rulings.mark(database(), batch, position, given, caller().name)
    return json_response(given)


@blueprint.post("/release")
@requires(May.EDIT)
@documented(Released, body=filters.OfMetric)
def release() -> Response:
    """Release all that a metric's filter has held, except what a person marked as spam."""
    metric = read_json(filters.OfMetric).metric
    return json_response(Released(rulings.release_all(database(), metric, caller().name)))


def _all_filters() -> Response:
    return json_response(FilterList([*map(FilterState.of, filters.list_filters(database()))]))
