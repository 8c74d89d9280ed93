"""Writes submissions to the log, and their effect to the counts, in one transaction."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, delete

from likelier.counting.fold import fold
from likelier.errors import InvalidError
from likelier.experiments.catalog import Catalog
from likelier.ingest.admit import Admitted
from likelier.ingest.parse import MAX_PROBLEMS
from likelier.ingest.skew import keep_order
from likelier.ingest.wire import Alias, Conversion, Exposure, Receipt, Submission
from likelier.junk.screen import file_for_review, hold_spam
from likelier.store import Database
from likelier.store.bulk import insert_numbered, insert_rows
from likelier.store.tables.log import batches, event_ids, events, refusals

REFUSALS_KEPT = 1000
_REFUSALS_OF_ONE_REQUEST = 100

_BATCH = ("received_at", "source", "sender", "accepted", "duplicates")
_REFUSAL = ("at", "source", "sender", "position", "field", "message")


def units_to_lock(submissions: Iterable[Submission]) -> set[str]:
    """Counts and totals name no unit, and share one lock."""
    units = set()
    for submission in submissions:
        for event in submission.events:
            units.add(str(event.unit) if isinstance(event, Exposure | Conversion | Alias) else "")
            if isinstance(event, Alias):
                units.add(str(event.alias))
    return units


def append(
    database: Database, connection: Connection, catalog: Catalog, verdicts: Sequence[Admitted]
) -> list[Receipt | InvalidError]:
    """Makes a batch of each submission that is not refused."""
    stored = [verdict for verdict in verdicts if not verdict.refused]
    rows = [(*_origin(verdict), len(verdict.events), verdict.duplicates) for verdict in stored]
    batch_ids = insert_numbered(connection, batches, _BATCH, rows)
    for verdict, batch_id in zip(stored, batch_ids, strict=True):
        for event in verdict.events:
            event.batch_id = batch_id
    _note_refusals(connection, verdicts)
    new = [event for verdict in stored for event in verdict.events]
    judgements = hold_spam(connection, new)
    known = keep_order(connection, catalog, stored)
    # In order, so that two transactions racing for the same ids do not deadlock.
    insert_rows(connection, event_ids, sorted(row for v in stored for row in v.ids.items()))
    tally = fold(database, connection, catalog, added=new, known=known)
    insert_rows(connection, events, new)
    file_for_review(connection, new, judgements)
    tally.store(connection)
    numbers = iter(batch_ids)
    return [
        InvalidError(verdict.problems[:MAX_PROBLEMS])
        if verdict.refused
        else Receipt(str(next(numbers)), len(verdict.events), verdict.duplicates)
        for verdict in verdicts
    ]


def _origin(verdict: Admitted) -> tuple[int, str, str]:
    return verdict.submission.received, verdict.submission.source, verdict.submission.sender


def _note_refusals(connection: Connection, verdicts: Iterable[Admitted]) -> None:
    rows = [
        # A problem can quote what was sent, and PostgreSQL cannot store a NUL.
        (*_origin(verdict), p.index, p.field.replace("\0", "\\0"), p.message.replace("\0", "\\0"))
        for verdict in verdicts
        for p in verdict.problems[:_REFUSALS_OF_ONE_REQUEST]
    ]
    ids = insert_numbered(connection, refusals, _REFUSAL, rows)
    # Pruned now and then, not each time, so that hosts rarely wait for each other here.
    if any(number % 100 == 0 for number in ids):
        connection.execute(delete(refusals).where(refusals.c.id <= ids[-1] - REFUSALS_KEPT))
