"""The list of experiments, with what needs a decision first."""

from collections import Counter
from typing import Literal, NamedTuple, get_args

from sqlalchemy import ColumnElement, bindparam, case, func, select

from likelier import clock
from likelier.decisions import latest
from likelier.decisions.documents import Results
from likelier.experiments import records
from likelier.experiments.model import Experiment
from likelier.store import Database
from likelier.store.tables.experiments import experiments
from likelier.store.tables.looks import results

Group = Literal["due", "running", "draft", "stopped"]  # due: running, and waiting for a person

_FINAL = ("confirmed", "blocked", "futile")
_DUE = (*_FINAL, "ended")
_ORDER = (*_DUE, "flagged", "collecting", "draft", "stopped")
_STATE = case(
    (experiments.c.status != "running", experiments.c.status),
    (results.c.verdict.in_(_FINAL), results.c.verdict),
    (experiments.c.ends_at < bindparam("now"), "ended"),
    else_=func.coalesce(results.c.verdict, "collecting"),
)
_RANK = case({state: rank for rank, state in enumerate(_ORDER)}, value=_STATE).label("rank")
_RANKED = select(experiments.c.id, _RANK).outerjoin_from(experiments, results)


class Entry(NamedTuple):
    group: Group
    experiment: Experiment
    results: Results


class Overview(NamedTuple):
    entries: list[Entry]
    sizes: dict[Group, int]  # of all that match, on any page

    @property
    def total(self) -> int:
        return sum(self.sizes.values())


def page(database: Database, condition: ColumnElement[bool], limit: int, offset: int) -> Overview:
    """Four queries, however many experiments there are. Among equals, the newest come first."""
    matching = _RANKED.where(condition)
    first = matching.order_by(_RANK, experiments.c.id.desc()).limit(limit).offset(offset)
    ranked = matching.subquery()
    by_rank = select(ranked.c.rank, func.count()).group_by(ranked.c.rank)
    now = {"now": clock.now()}
    sizes: Counter[Group] = Counter()
    with database.read() as connection:
        ranks = {row.id: row.rank for row in connection.execute(first, now)}
        by_id = {experiment.id: experiment for experiment in records.by_ids(connection, ranks)}
        found = [by_id[experiment_id] for experiment_id in ranks]
        looks = latest.load(connection, found)
        for rank, size in connection.execute(by_rank, now):
            sizes[_group(rank)] += size
    entries = [Entry(_group(ranks[e.id]), e, look) for e, look in zip(found, looks, strict=True)]
    return Overview(entries, {group: sizes[group] for group in get_args(Group)})


def _group(rank: int) -> Group:
    match _ORDER[rank]:
        case "draft":
            return "draft"
        case "stopped":
            return "stopped"
        case verdict:
            return "due" if verdict in _DUE else "running"
