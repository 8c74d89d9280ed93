"""Sends the stories' units through the same ingest as real ones: first their past, then live."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime, timedelta
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

import msgspec

from likelier import clock
from likelier.decisions.looks import look_at_all_due
from likelier.demo.stories import Story, Visitors
from likelier.experiments import lifecycle
from likelier.ingest.group_commit import LogWriter
from likelier.ingest.wire import Sent, Submission
from likelier.store import Database

SENDER = "the simulation"
LOOKS_A_DAY = 6
LIVE_EVERY = 3  # seconds between one unit of each story and the next

_STEP = timedelta(days=1) / LOOKS_A_DAY


def fill_past(database: Database, crowds: Sequence[Visitors]) -> None:
    """Creates the experiments, and replays their days up to now with a look every few hours."""
    now = clock.now()
    with closing(LogWriter(database)) as log_writer:
        for steps_left in range(LOOKS_A_DAY * max(c.story.days for c in crowds), 0, -1):
            start, end = now - steps_left * _STEP, now - (steps_left - 1) * _STEP
            events: list[Sent | None] = []
            for crowd in crowds:
                step = LOOKS_A_DAY * crowd.story.days - steps_left
                if step == 0:
                    definition = crowd.story.definition() | {"starts_at": start.isoformat()}
                    lifecycle.create(database, definition, SENDER)
                if step >= 0:
                    events += _arrivals(crowd, start, units_in_step(crowd.story, step))
            log_writer.submit(Submission(events, "api", SENDER, received=clock.to_micros(end)))
            look_at_all_due(database, end)


def units_in_step(story: Story, step: int) -> int:
    """Traffic swells and ebbs over a week."""
    tide = 1 + 0.2 * math.sin(math.tau * step / (7 * LOOKS_A_DAY))
    return round(tide * story.daily_units / LOOKS_A_DAY)


def send_live(url: str, key: str, crowds: Sequence[Visitors], stop: threading.Event) -> None:
    """Posts to the demo's own server until told to stop."""
    while not stop.wait(LIVE_EVERY):
        body = msgspec.json.encode([e for crowd in crowds for e in crowd.arrive(clock.now())])
        connection = HTTPConnection(urlsplit(url).netloc, timeout=10)
        # The server may still be starting, or already stopping.
        with suppress(OSError, HTTPException), closing(connection):
            connection.request("POST", "/api/v1/events", body, {"Authorization": f"Bearer {key}"})
            connection.getresponse().read()


def _arrivals(crowd: Visitors, start: datetime, units: int) -> Iterator[Sent]:
    for number in range(units):
        yield from crowd.arrive(start + _STEP * number / units)
