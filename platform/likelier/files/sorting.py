"""Sorts more rows than fit in memory."""

import heapq
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from operator import itemgetter
from typing import Any

from likelier.errors import LikelierError

RUN = 100_000  # rows held at once
_PAGE = 500  # rows of each run that are held while all are merged

Row = tuple[Any, ...]


class Sorter:
    """Gives rows back in the order of their first field. Its file goes when the process does."""

    def __init__(self) -> None:
        self._rows: list[Row] = []
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._runs: list[list[int]] = []  # where each page of each run starts
        self._spilled = 0

    def __len__(self) -> int:
        return self._spilled + len(self._rows)

    def __iter__(self) -> Iterator[Row]:
        self._rows.sort(key=itemgetter(0))
        return heapq.merge(*map(self._read, self._runs), self._rows, key=itemgetter(0))

    def add(self, row: Row) -> None:
        self._rows.append(row)
        if len(self._rows) >= RUN:
            try:
                self._spill()
            except OSError as error:
                folder = tempfile.gettempdir()
                raise LikelierError(f"Cannot sort the rows in {folder}: {error.strerror}") from None

    def close(self) -> None:
        with suppress(OSError):  # it would try again to write what did not fit
            self._file.close()

    def _spill(self) -> None:
        self._rows.sort(key=itemgetter(0))
        self._runs.append([])
        for start in range(0, len(self._rows), _PAGE):
            self._runs[-1].append(self._file.tell())
            pickle.dump(self._rows[start : start + _PAGE], self._file)
        self._file.flush()
        self._spilled += len(self._rows)
        self._rows = []

    def _read(self, pages: list[int]) -> Iterator[Row]:
        for start in pages:
            self._file.seek(start)
            yield from pickle.load(self._file)
