"""Checks everything that is derived against the event log, and repairs it."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import (
    CompoundSelect,
    Connection,
    Select,
    case,
    delete,
    false,
    func,
    insert,
    literal,
    select,
    union_all,
)

from likelier.counting.facts import CLAIMED_BY, CLAIMS, CONVERTED, EXPOSED, HELD
from likelier.counting.recount import miscount, recount_all_needed
from likelier.experiments import records
from likelier.store import Database
from likelier.store.bulk import among
from likelier.store.tables.counts import progress, unit_facts
from likelier.store.tables.log import live_events

_FILED = [column for column in unit_facts.columns if column.name != "repeat"]


def verify(database: Database, *, repair: bool = False) -> Iterator[str]:
    """Yields each disagreement with the log. It can run beside a live server."""
    recount_all_needed(database)
    with database.read() as connection:
        misfiled = _misfiled_units(connection)
        ids = connection.scalars(select(progress.c.experiment_id)).all()
    if misfiled:
        examples = ", ".join(map(repr, misfiled[:3]))
        yield f"the facts of {len(misfiled):,} units differ from the log, such as {examples}"
        if repair:
            _refile(database, misfiled)
    for experiment_id in sorted(ids):
        this = progress.c.experiment_id == experiment_id
        with database.read() as connection:
            if connection.scalar(select(progress.c.recount).where(this)):
                continue  # edited a moment ago, and about to be recounted anyway
            [experiment] = records.by_ids(connection, [experiment_id])
            wrong = list(miscount(connection, experiment).describe())
        yield from (f"{experiment.key}: the log differs in {what}" for what in wrong)
        if wrong and repair:
            with database.write() as connection:
                records.mark_changed(connection, experiment_id, recount=True)
    recount_all_needed(database)


def _facts_in_log() -> CompoundSelect[*tuple[Any, ...]]:
    """Written in SQL, apart from facts.facts_of, so that each checks the other."""
    log = live_events.c

    def facts(unit: Any, kind: Any, name: Any) -> Select[*tuple[Any, ...]]:
        return select(unit, log.batch_id, log.position, kind, log.experiment_id, name, log.time)

    is_link = (log.type == "alias") & (log.alias != log.unit)
    kind = case(
        (log.type == "exposure", EXPOSED), (is_link, CLAIMS), (log.junk, HELD), else_=CONVERTED
    )
    return union_all(
        facts(log.unit, kind, func.coalesce(log.variant, log.metric, log.alias)).where(
            ((log.type == "exposure") & ~log.junk) | (log.type == "conversion") | is_link
        ),
        facts(log.alias, literal(CLAIMED_BY), log.unit).where(is_link),
    )


def _misfiled_units(connection: Connection) -> list[str]:
    # One sort of both sides. Two EXCEPTs would each build an index in random order.
    logged = select(_facts_in_log().subquery(), literal(1).label("side"))
    *fact, side = union_all(logged, select(*_FILED, literal(-1))).subquery().c
    unmatched = select(fact[0]).group_by(*fact).having(func.sum(side) != 0)
    return sorted(set(connection.scalars(unmatched)))


def _refile(database: Database, units: list[str]) -> None:
    logged = _facts_in_log().subquery()
    with database.write_alone() as connection:
        connection.execute(delete(unit_facts).where(among(unit_facts.c.unit, units)))
        rows = select(logged, false()).where(among(logged.c.unit, units))
        connection.execute(insert(unit_facts).from_select([*_FILED, unit_facts.c.repeat], rows))
