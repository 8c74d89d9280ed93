"""The time of `analyze` against tea-tasting, on the same tables with three metrics.

For one core, as in the docs, run it under `taskset -c 0`.
"""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import tea_tasting as tt

import likelier
from benchmarks.statistics import tables
from benchmarks.statistics.speed import seconds

METRICS = {"spent": "sum", "orders": "count", "bought": "rate"}


def shop(rows, seed=0):
    random = np.random.default_rng(seed)
    orders = random.poisson(0.2, rows)
    return {
        "group": np.array(["control", "treatment"])[random.integers(2, size=rows)],
        "spent": orders * random.lognormal(3, 1, rows),
        "orders": orders,
        "bought": np.minimum(orders, 1),
    }


def timed(table, repeat):
    peer = tt.Experiment({name: tt.Mean(name) for name in METRICS}, variant="group")
    ours = seconds(lambda: likelier.analyze(table, variant="group", metrics=METRICS), repeat)
    theirs = seconds(lambda: peer.analyze(table), repeat)
    return f"{1000 * ours:.1f}", f"{1000 * theirs:.1f}", f"{ours / theirs:.2f}"


def rows():
    for size, repeat in ((10_000, 100), (5_000_000, 5)):
        arrow = pa.table(shop(size))
        makers = {"pandas": pd.DataFrame.from_arrow, "Polars": pl.from_arrow, "Arrow": pa.table}
        for name, make in makers.items():
            yield f"{size:,}", name, *timed(make(arrow), repeat)


if __name__ == "__main__":
    tables.show(
        "analyze, against tea-tasting", ["rows", "table", "ms", "peer's ms", "ratio"], rows()
    )
