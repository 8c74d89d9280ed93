"""Which processor cores a thread runs on. Only Linux lets a program choose."""

import os
import socket
import sys
from contextlib import suppress

_ALL = os.sched_getaffinity(0) if sys.platform == "linux" else set()


def keep_to_one(workers: int) -> None:
    """For a worker, whose threads take turns on the GIL: handing that across cores is slow.

    Only with a worker for each core: otherwise several servers would crowd the same few.
    """
    if sys.platform != "linux" or len(_ALL) != workers:
        return
    for core in sorted(_ALL):
        # The name is this worker's until it ends, when its replacement finds it free.
        with suppress(OSError), socket.socket(socket.AF_UNIX) as claim:
            claim.bind(f"\0likelier-{os.getppid()}-core-{core}")
            claim.detach()
            os.sched_setaffinity(0, {core})
            return


def use_all() -> None:
    """For a thread that spends its time in SQL, where it needs no GIL."""
    if sys.platform == "linux":
        os.sched_setaffinity(0, _ALL)
