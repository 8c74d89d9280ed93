"""Tells at once, on its own host, whether a batch's writer has died.

The writer locks a file, and the system lets go of that lock however the process ends. Other hosts
do not find the file, and wait for the batch's `busy_until` to pass.
"""

import fcntl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from likelier import clock


@contextmanager
def alive(batch_id: int, received_at: datetime) -> Iterator[None]:
    """Enter it before the batch is committed."""
    with _file(batch_id, received_at).open("xb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        yield


def has_died(batch_id: int, received_at: datetime) -> bool:
    try:
        with _file(batch_id, received_at).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def forget(batch_id: int, received_at: datetime) -> None:
    """Once the batch is complete or voided."""
    if has_died(batch_id, received_at):
        with suppress(OSError):  # it may be gone, or another user's
            _file(batch_id, received_at).unlink()


def _file(batch_id: int, received_at: datetime) -> Path:
    return Path(tempfile.gettempdir(), f"likelier-batch-{batch_id}-{clock.to_micros(received_at)}")
