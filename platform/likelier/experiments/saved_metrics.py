"""Metrics that are defined once, for experiments to copy.

Only the fields that were stated are kept, so that a default goal never passes for a stated one.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta
from sqlalchemy import Connection, delete, select

from likelier import validation
from likelier.errors import InvalidError, NotFoundError
from likelier.experiments import checking
from likelier.experiments.model import DEFAULT_METRIC, MAX_METRICS, Metric
from likelier.store import Database
from likelier.store.bulk import replace_rows
from likelier.store.tables.experiments import saved_metrics

Fields = Mapping[str, Any]


class SavedMetric(Metric, frozen=True):
    always: Annotated[bool, Meta(description="It joins every new experiment")] = False


def put(database: Database, key: str, fields: Fields) -> SavedMetric:
    if checking.integer_as_text(fields, "key").get("key", key) != key:
        raise InvalidError.at("key", "must be the one in the path, or be left out")
    fields = {**fields, "key": key}
    metric = checking.parse_metric(fields, SavedMetric)
    with database.write() as connection:
        replace_rows(connection, saved_metrics, [(key, msgspec.json.encode(fields).decode())])
    return metric


def every(database: Database) -> list[SavedMetric]:
    return [validation.convert(fields, SavedMetric) for fields in stated(database).values()]


def get(database: Database, key: str) -> SavedMetric:
    if fields := stated(database).get(key):
        return validation.convert(fields, SavedMetric)
    raise NotFoundError(f"There is no saved metric {key[:100]!r}")


def remove(database: Database, key: str) -> None:
    get(database, key)
    with database.write() as connection:
        connection.execute(delete(saved_metrics).where(saved_metrics.c.key == key))


def stated(database: Database) -> dict[str, Fields]:
    with database.read() as connection:
        return _load(connection)


def named(database: Database, fields: Fields) -> Metric:
    """One metric, as an experiment that it decides would take it."""
    return checking.parse_metric(_copy(fields, stated(database), decides=True), Metric)


def for_new_experiment(database: Database, fields: Fields) -> Fields:
    """The fields, with copies of the saved metrics that they name and of those that always join."""
    saved = stated(database)
    listed = fields.get("metrics", [{"key": DEFAULT_METRIC}])
    metrics = _copies(listed, saved)
    own = checking.parse_definition({**fields, "metrics": metrics})
    keys = {metric.key for metric in own.metrics}
    joining = [
        {"key": metric.key}
        for metric in (validation.convert(each, SavedMetric) for each in saved.values())
        if metric.always and metric.key not in keys and metric.can_count(own.data_kind)
    ]
    if len(keys) + len(joining) > MAX_METRICS:
        raise InvalidError.at(
            "metrics",
            f"would be more than {MAX_METRICS}, with the {len(joining)} saved to always join",
        )
    return {**fields, "metrics": _copies([*listed, *joining], saved)}


def for_edit(connection: Connection, fields: Fields, held: Sequence[Metric]) -> Fields:
    """Only a metric that is new takes a copy. One that is `held` keeps the copy that it has."""
    if "metrics" not in fields:
        return fields
    saved = _load(connection)
    for metric in held:
        if metric.key in saved:
            copy = msgspec.to_builtins(metric)
            if metric.goal == "increase" and not (metric.guardrail or "goal" in saved[metric.key]):
                del copy["goal"]
            saved[metric.key] = copy
    return {**fields, "metrics": _copies(fields["metrics"], saved)}


def _load(connection: Connection) -> dict[str, Fields]:
    rows = connection.execute(select(saved_metrics).order_by(saved_metrics.c.key))
    return {key: msgspec.json.decode(document) for key, document in rows}


def _copies(metrics: Any, saved: Mapping[str, Fields]) -> Any:
    """What is malformed passes through, for the check of the definition to name."""
    if not isinstance(metrics, list | tuple):
        return metrics
    return [_copy(own, saved, decides=not place) for place, own in enumerate(metrics)]


def _copy(own: Any, saved: Mapping[str, Fields], *, decides: bool) -> Any:
    own = checking.integer_as_text(own, "key")
    if not (isinstance(own, dict) and isinstance(key := own.get("key"), str)):
        return own
    left_out = ("always", "guardrail") if decides else ("always",)
    return {name: value for name, value in saved.get(key, {}).items() if name not in left_out} | own
