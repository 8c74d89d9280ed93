"""The one way in for live events. Requests that arrive together share a commit."""

import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from likelier.counting.fold import ContendedError
from likelier.errors import InvalidError, LikelierError, Problem, UnavailableError
from likelier.experiments.catalog import Catalog
from likelier.ingest.admit import admit
from likelier.ingest.append import append, units_to_lock
from likelier.ingest.wire import Receipt, Submission
from likelier.store import Database

MAX_WAIT = 10  # seconds in the queue, after which a request is turned away unstored
MAX_HELD = 400_000  # events in memory, past which a request is turned away at once
_GROUP_EVENTS = 10_000  # a group closes once it has this many
_NAP, _MOST_PATIENCE = 0.0002, 0.005  # seconds
_CATALOG_AGE = 1  # second

Answer = Future[Receipt | InvalidError]


@dataclass(slots=True)
class _Waiting:
    submission: Submission
    answer: Answer


class Intake:
    """One for each process. Its thread commits whatever has queued up during the last commit."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._catalog = Catalog()
        self._catalog_read_at = -float("inf")
        self._queue: SimpleQueue[_Waiting | None] = SimpleQueue()
        self._held: dict[Answer, int] = {}
        self._thread = threading.Thread(target=self._run, name="intake", daemon=True)
        self._thread.start()

    def submit(self, submission: Submission) -> Receipt:
        """Returns once the events are on disk and counted."""
        answer: Answer = Future()
        self._held[answer] = len(submission.events)
        try:
            if sum(self._held.values()) > MAX_HELD:
                raise UnavailableError("Too many events are waiting to be stored")
            self._queue.put(_Waiting(submission, answer))
            result = answer.result(MAX_WAIT)
        except TimeoutError:
            if answer.cancel():
                raise UnavailableError("The database is too busy to take events") from None
            result = answer.result()
        finally:
            # An error raised through this frame and kept in it would make a cycle, and hold the
            # request's body in memory until the next collection.
            del self._held[answer], answer
        if isinstance(result, Receipt):
            return result
        raise InvalidError(result.problems)

    def note_refusal(self, source: str, sender: str, error: LikelierError) -> None:
        """Lists a request that could not be read among the refused events."""
        with suppress(InvalidError, UnavailableError):
            self.submit(Submission([], source, sender, [Problem("", str(error))]))

    def catalog(self, *, fresh: bool = False) -> Catalog:
        """The experiments, at most a second out of date."""
        now = time.monotonic()
        if fresh or now - self._catalog_read_at > _CATALOG_AGE:
            with self._database.read() as connection:
                return self._refresh(connection)
        return self._catalog

    def close(self) -> None:
        """Commits what is queued, and stops."""
        self._queue.put(None)
        self._thread.join()

    def _refresh(self, connection: Connection) -> Catalog:
        read_at = time.monotonic()
        catalog = self._catalog.refreshed(connection)
        self._catalog, self._catalog_read_at = catalog, read_at
        return catalog

    def _run(self) -> None:
        company, patience = 0, 0.0
        while first := self._queue.get():
            # A commit costs much the same for one request as for twenty. So wait for as many as
            # were about during the last one, but no longer than it took. A lone client never waits.
            deadline = time.monotonic() + patience
            while self._queue.qsize() < company and time.monotonic() < deadline:
                time.sleep(_NAP)
            group = [first, *self._drain(len(first.submission.events))]
            if group := [w for w in group if w.answer.set_running_or_notify_cancel()]:
                started = time.monotonic()
                self._commit(group)
                patience = min(time.monotonic() - started, _MOST_PATIENCE)
            company = len(group) + self._queue.qsize() - 1

    def _drain(self, events: int) -> list[_Waiting]:
        group = []
        while events < _GROUP_EVENTS:
            try:
                waiting = self._queue.get_nowait()
            except Empty:
                break
            if waiting is None:
                self._queue.put(None)
                break
            group.append(waiting)
            events += len(waiting.submission.events)
        return group

    def _commit(self, group: list[_Waiting]) -> None:
        submissions = [waiting.submission for waiting in group]
        try:
            try:
                answers = self._write(submissions, alone=False)
            except (ContendedError, IntegrityError):
                # It lost a race: for a linked unit, an event's id or an experiment's kind of data.
                answers = self._write(submissions, alone=True)
        except Exception as error:
            # A fault that one request caused must not fail the others. But after a fault of the
            # database the commit may have gone through, so trying again could count twice.
            if len(group) > 1 and not isinstance(error, UnavailableError):
                for waiting in group:
                    self._commit([waiting])
            else:
                for waiting in group:
                    waiting.answer.set_exception(error)
            return
        for waiting, answer in zip(group, answers, strict=True):
            waiting.answer.set_result(answer)

    def _write(self, submissions: list[Submission], *, alone: bool) -> list[Receipt | InvalidError]:
        database, assumed, units = self._database, self._catalog, units_to_lock(submissions)
        with database.write() as connection:
            if alone:
                database.lock_units(connection)
            verdicts = admit(connection, assumed, submissions)  # while others still have the lock
            database.lock_units(connection, units)
            catalog = self._refresh(connection)
            if catalog.revision != assumed.revision:
                verdicts = admit(connection, catalog, submissions)
            return append(database, connection, catalog, verdicts)
