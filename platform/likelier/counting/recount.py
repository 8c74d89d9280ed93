"""Rebuilds an experiment's counts, while events go on arriving.

A recount reads one snapshot and finds what the stored counts are wrong by. Events that come later
move the true and the stored counts alike, so that difference can be added at any time after.
"""

from sqlalchemy import Connection, select, update

from likelier.counting import facts, identity, totals
from likelier.counting.event import Event
from likelier.counting.tally import Tally
from likelier.counting.units import outcomes
from likelier.experiments import records
from likelier.experiments.catalog import Scope
from likelier.experiments.model import Experiment
from likelier.store import Database
from likelier.store.tables.counts import progress
from likelier.store.tables.log import live_events

CHUNK = 5000


def recount_if_needed(database: Database, experiment_id: int) -> None:
    """Does the recount that an edit asked for, such as a new metric or another period."""
    this = progress.c.experiment_id == experiment_id
    while True:
        with database.read() as connection:
            if not (asked := connection.scalar(select(progress.c.recount).where(this))):
                return
            [experiment] = records.by_ids(connection, [experiment_id])
            correction = miscount(connection, experiment)
        with database.write() as connection:
            # No row if someone else got there first, or another edit came meanwhile.
            done = update(progress).where(this, progress.c.recount == asked).values(recount=0)
            if connection.execute(done).rowcount:
                correction.store(connection)
                return


def recount_all_needed(database: Database) -> None:
    with database.read() as connection:
        ids = connection.scalars(select(progress.c.experiment_id).where(progress.c.recount > 0))
        waiting = ids.all()
    for experiment_id in waiting:
        recount_if_needed(database, experiment_id)


def miscount(connection: Connection, experiment: Experiment) -> Tally:
    """The true counts less the stored ones."""
    tally = Tally({experiment.id: Scope.of(experiment)})
    logged = select(live_events).where(live_events.c.experiment_id == experiment.id)
    running_totals: list[Event] = []
    for rows in connection.execute(logged.execution_options(yield_per=CHUNK)).partitions():
        events = [Event(*row) for row in rows]
        tally.add_events(events)
        running_totals += (event for event in events if event.type == "totals")
    for series, events in totals.by_series(running_totals).items():
        tally.add_totals(series, events)
    _count_units(connection, experiment, tally)
    tally.subtract_stored(connection, experiment.id)
    return tally


def _count_units(connection: Connection, experiment: Experiment, tally: Tally) -> None:
    log = live_events.c
    exposed = (
        select(log.unit)
        .where(log.experiment_id == experiment.id, log.type == "exposure")
        .distinct()
        .order_by(log.unit)
        .execution_options(yield_per=CHUNK)
    )
    counted: set[str] = set()  # people with aliases, who can turn up under several ids
    for chunk in connection.scalars(exposed).partitions():
        units = set(chunk)
        known = facts.load(connection, units, None)
        linked = {unit for unit in known if identity.has_links([known[unit]])}
        people = {identity.owner(unit, known) for unit in linked} - counted
        counted |= people
        everyone = known | identity.relatives(connection, people, units, known, None)
        found = [known[unit] for unit in known.keys() - linked]
        found += identity.by_person(people, everyone)
        tally.add_outcomes(outcomes(found, tally.scopes))
        tally.latest_time = max([tally.latest_time, *(fact.time for f in found for fact in f)])
