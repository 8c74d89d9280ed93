"""OpenFeature's Remote Evaluation Protocol. A flag is an experiment, and a targeting key a unit."""

from datetime import datetime
from typing import Any

import msgspec

from likelier.assignment.choose import Assignment, choose, is_public
from likelier.assignment.expose import unit_text
from likelier.errors import InvalidError, LikelierError, MalformedError, NotFoundError
from likelier.experiments.cache import ExperimentCache
from likelier.validation import Line, Prose, decode


class TargetingKeyMissingError(LikelierError):
    pass


class _Context(msgspec.Struct, frozen=True):
    targeting_key: Line | int | None = msgspec.field(name="targetingKey", default=None)
    user_agent: Prose | None = None
    user_agent_in_camel_case: Prose | None = msgspec.field(name="userAgent", default=None)


class _Request(msgspec.Struct):
    context: _Context = _Context()


_ERROR_CODES: dict[type[Exception], str] = {
    MalformedError: "PARSE_ERROR",
    TargetingKeyMissingError: "TARGETING_KEY_MISSING",
    InvalidError: "INVALID_CONTEXT",
    NotFoundError: "FLAG_NOT_FOUND",
}


def read_context(body: bytes) -> tuple[str, str | None]:
    """The unit, and the visitor's user agent."""
    context = decode(body, _Request).context
    if context.targeting_key is None or context.targeting_key == "":
        raise TargetingKeyMissingError("The context needs a targetingKey: the id of the unit")
    return unit_text(context.targeting_key), context.user_agent or context.user_agent_in_camel_case


def evaluation(key: str, assignment: Assignment) -> dict[str, Any]:
    return {
        "key": key,
        "value": assignment.value,
        "variant": assignment.variant,
        # Never DISABLED, on which a provider may put its code's default in place of the value.
        "reason": "SPLIT" if assignment.enrolled else "STATIC",
        "metadata": {"enrolled": assignment.enrolled},
    }


def evaluations(
    experiments: ExperimentCache, unit: str, now: datetime, *, public: bool
) -> dict[str, Any]:
    flags = [
        evaluation(key, choose(experiment, unit, now))
        for key, experiment in sorted(experiments.by_key.items())
        if is_public(experiment) or not public
    ]
    return {"flags": flags}


def failure(key: str | None, error: Exception, message: str) -> dict[str, str]:
    body = {"errorCode": _ERROR_CODES.get(type(error), "GENERAL"), "errorDetails": message}
    return body if key is None else {"key": key, **body}
