"""Recurring work. APScheduler only ticks, in every worker; a lease in SQL picks who does it."""

import logging
from collections.abc import Callable
from datetime import UTC
from typing import NamedTuple

from apscheduler.schedulers.background import BackgroundScheduler

from likelier import clock
from likelier.counting.recount import recount_all_needed
from likelier.decisions.looks import look_at_all_due
from likelier.errors import UnavailableError
from likelier.ingest.batches import void_abandoned
from likelier.settings import Settings
from likelier.store import Database, leases

log = logging.getLogger(__name__)

_TICK = 1  # second


class Job(NamedTuple):
    name: str
    every: float  # seconds
    work: Callable[[], object]


def jobs(database: Database, settings: Settings) -> list[Job]:
    def upkeep() -> None:
        void_abandoned(database)
        recount_all_needed(database)

    return [
        Job("looks", settings.look_every, lambda: look_at_all_due(database)),
        Job("upkeep", min(settings.look_every, 5), upkeep),
    ]


def start(database: Database, settings: Settings) -> BackgroundScheduler:
    # A tick that finds its job still running is skipped, which is no cause for a warning.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
    for job in jobs(database, settings):
        tick = min(job.every / 4, _TICK)
        scheduler.add_job(
            _run, "interval", (database, job), seconds=tick, next_run_time=clock.now()
        )
    scheduler.start()
    return scheduler


def _run(database: Database, job: Job) -> None:
    try:
        with leases.claim(database, job.name, job.every) as mine:
            if mine:
                job.work()
    except UnavailableError as error:
        log.warning("Skipped %s: %s", job.name, error)
