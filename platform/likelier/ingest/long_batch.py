"""A batch too large for one transaction: written in many, and seen by looks whole or not at all."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice

from sqlalchemy import Connection, insert, select, update

from likelier import clock
from likelier.counting.event import Event
from likelier.counting.fold import fold
from likelier.errors import ConflictError, UnavailableError
from likelier.experiments.catalog import Catalog
from likelier.ingest import batches, writers
from likelier.junk.screen import file_for_review
from likelier.store import Database
from likelier.store.bulk import among, insert_rows
from likelier.store.tables import log
from likelier.store.tables.counts import progress

_POLL = 0.1  # seconds


class LongBatch:
    """`begin` in a `turn`, then `write`, then `finish`. Closing it unfinished voids it."""

    def __init__(self, database: Database, experiment_id: int, actor: str) -> None:
        self.id: int | None = None
        self.written = 0
        self._database, self._experiment_id, self._actor = database, experiment_id, actor
        self._catalog = Catalog()
        self._received_at = clock.now()
        self._alive = ExitStack()
        self._replaced: Sequence[int] = ()
        self._finished = False

    @contextmanager
    def turn(self, waiting: Callable[[], object]) -> Iterator[Connection]:
        """A transaction at a moment when no other import into the experiment is under way."""
        while True:
            batches.void_abandoned(self._database, self._experiment_id)
            with self._database.write_alone() as connection:
                if not batches.is_busy(connection, self._experiment_id):
                    yield connection
                    return
            waiting()
            time.sleep(_POLL)

    def begin(self, connection: Connection, fingerprint: str, replacing: Sequence[int]) -> None:
        """The batches in `replacing` are voided if, and only if, this one is finished."""
        row = insert(log.batches).values(
            received_at=self._received_at,
            source="import",
            sender=self._actor,
            experiment_id=self._experiment_id,
            fingerprint=fingerprint,
            busy_until=clock.now() + batches.BUSY_FOR,
        )
        self.id = connection.execute(row.returning(log.batches.c.id)).scalar_one()
        self._alive.enter_context(writers.alive(self.id, self._received_at))
        self._replaced = replacing
        if replacing:
            this = progress.c.experiment_id == self._experiment_id
            connection.execute(update(progress).where(this).values(replacing=1))

    def write(self, events: Iterable[Event]) -> None:
        """Gives each its batch and position, and logs and counts it."""
        assert self.id is not None
        remaining = iter(events)
        while chunk := list(islice(remaining, batches.CHUNK)):
            for position, event in enumerate(chunk, self.written):
                event.batch_id, event.position = self.id, position
            with self._step(self.written + len(chunk)) as connection:
                self._catalog = self._catalog.refreshed(connection)
                _take_ids(connection, chunk)
                tally = fold(self._database, connection, self._catalog, added=chunk)
                insert_rows(connection, log.events, chunk)
                file_for_review(connection, chunk, None)
                tally.store(connection)
            self.written += len(chunk)

    @contextmanager
    def finish(self) -> Iterator[Connection]:
        """The transaction that makes the batch stand."""
        with self._step(self.written) as connection:
            yield connection
            this = log.batches.c.id == self.id
            connection.execute(update(log.batches).where(this).values(busy_until=None))
            batches.begin_void(connection, among(log.batches.c.id, self._replaced), self._actor)
        self._finished = True
        for batch_id in self._replaced:
            batches.void(self._database, str(batch_id), self._actor)

    def close(self) -> None:
        self._alive.close()
        if self.id is None:
            return
        # If the database is gone, whoever next finds the batch abandoned voids it.
        with suppress(UnavailableError):
            if not self._finished:
                batches.void_if_busy(self._database, self.id, self._received_at)
            writers.forget(self.id, self._received_at)

    @contextmanager
    def _step(self, accepted: int) -> Iterator[Connection]:
        standing = (log.batches.c.id == self.id) & log.batches.c.voided_at.is_(None)
        with self._database.write_alone() as connection:
            renewed = update(log.batches).values(
                busy_until=clock.now() + batches.BUSY_FOR, accepted=accepted
            )
            if not connection.execute(renewed.where(standing)).rowcount:
                raise ConflictError(
                    f"Batch {self.id} was voided while it was being written. Nothing was imported."
                )
            yield connection


def _take_ids(connection: Connection, events: Sequence[Event]) -> None:
    """An event whose id is already another's goes in without it."""
    if not (named := [event for event in events if event.client_id]):
        return
    known = among(log.event_ids.c.id, [event.client_id for event in named])
    taken = set(connection.scalars(select(log.event_ids.c.id).where(known)))
    for event in named:
        client_id = event.client_id
        if client_id in taken:
            event.client_id = None
        taken.add(client_id)
    insert_rows(connection, log.event_ids, [(e.client_id, None) for e in named if e.client_id])
