"""From a row for each unit to the sums of each group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from likelier.stats.columns import Column
from likelier.stats.moments import Moments
from likelier.stats.posterior import Floats

_CHUNK = 2**15  # rows at a time, so that their powers never leave the processor's cache


class Values(NamedTuple):
    y: Column
    n: Column | None = None  # only for an average


def aggregate(groups: Column, size: int, metrics: Sequence[Values]) -> Floats:
    """Sums by metric, group and column of `Moments`. Groups are numbered below `size`."""
    sums = np.zeros((len(metrics), len(Moments._fields), size))
    groups = groups.astype(np.min_scalar_type(size), copy=False)  # small integers sort by radix
    for start in range(0, len(groups), _CHUNK):
        rows = slice(start, start + _CHUNK)
        order = groups[rows].argsort(kind="stable")
        edges = groups[rows].take(order).searchsorted(np.arange(size + 1, dtype=groups.dtype))
        units = np.diff(edges)
        present = np.flatnonzero(units)
        sums[:, 0] += units
        for found, values in zip(sums, metrics, strict=True):
            columns = [each[rows].take(order) for each in values if each is not None]
            for column, terms in enumerate(_terms(*columns), 1):
                found[column, present] += np.add.reduceat(terms, edges[present])
    return sums.transpose(0, 2, 1)


def _terms(y: Column, n: Column | None = None) -> list[Column]:
    y = y.astype(float, copy=False)
    yy = y * y
    terms = [(y != 0).astype(float), y, yy, yy * y]
    if n is not None:
        n = n.astype(float, copy=False)
        nn = n * n
        terms += [n, nn, nn * n, y * n, yy * n, y * nn]
    return terms
