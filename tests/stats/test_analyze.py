import re
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import tea_tasting as tt

import likelier
from benchmarks.statistics import datasets as public
from benchmarks.statistics.analyze import METRICS, shop

MAKERS = [dict, pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch]
ORDER_VALUE = {"kind": "average", "column": "spent", "count": "orders"}
SMALL = {"group": ["A", "A", "B", "B"], "spent": [100, 0, 0, 30], "orders": [2, 0, 0, 1]}


def analyze(table, metrics=None, **settings):
    metrics = {"spent": "sum"} if metrics is None else metrics
    return likelier.analyze(table, metrics=metrics, **{"variant": "group"} | settings)


def status(result, key):
    return next(check.status for check in result.checks if check.key == key)


def test_a_unit_buys_for_80_and_20_and_another_buys_nothing():
    table = SMALL | {"bought": [True, False, False, True]}
    result = analyze(table, METRICS | {"order": ORDER_VALUE})
    spent, orders, bought, order = (metric.variants[0] for metric in result.metrics)
    assert (spent.mean, orders.mean, order.mean, bought.mle) == (50, 1, 50, 0.5)
    assert [(v.total, v.trials) for v in (spent, orders, bought)] == [(100, 2), (2, 2), (1, 2)]


def test_every_kind_of_table_gives_the_same_result():
    table = shop(70_000) | {"day": np.datetime64("2026-03-01") + np.arange(70_000) // 10_000}
    results = [analyze(make(table), METRICS, day="day") for make in MAKERS]
    halves = pa.concat_tables([pa.table(table)[:123], pa.table(table)[123:]])
    results.append(analyze(halves, METRICS, day="day"))
    assert len(set(results)) == 1
    assert (status(results[0], "week"), status(results[0], "steady")) == ("ok", "ok")


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(SMALL | {"group": pd.Categorical(SMALL["group"], ["unused", "B", "A"])}),
        pd.DataFrame(SMALL).convert_dtypes(),
        pl.DataFrame(SMALL).with_columns(pl.col("group").cast(pl.Categorical)),
        pa.table(SMALL | {"group": pa.DictionaryArray.from_arrays([2, 2, 1, 1], ["C", "B", "A"])}),
        pa.table(SMALL | {"spent": list(map(Decimal, SMALL["spent"]))}),
        SMALL | {"spent": np.array(SMALL["spent"], dtype=np.int8)},
    ],
)
def test_categories_decimals_and_narrow_integers(table):
    assert analyze(table) == analyze(SMALL)


@pytest.mark.parametrize(
    "days",
    [
        [date(2026, 3, day) for day in (1, 2, 3, 6)],
        ["2026-03-01", "2026-03-02T10:00", "2026-03-03", "2026-03-06"],
        pd.to_datetime([f"2026-03-0{day} 12:00+02:00" for day in (1, 2, 3, 6)]),
        [1, 2, 3, 6],
    ],
)
def test_days_come_as_dates_times_or_numbers(days):
    result = analyze(pd.DataFrame(SMALL | {"day": days}), day="day")
    assert any("covers 6 days" in check.message for check in result.checks)


def test_a_rate_has_exactly_the_figures_of_its_counts():
    table = {"group": np.repeat([10, 2], 1000), "conversion": np.arange(2000) % 1000 < 50}
    table["conversion"][:65] = True
    settings = {"prior": (2, 30), "min_lift": 0.2, "goal": "decrease", "weights": [1, 1]}
    counted = likelier.compare({2: (50, 1000), 10: (65, 1000)}, **settings)
    assert analyze(table, {"conversion": "rate"}, **settings).metrics == counted.metrics
    assert analyze(table, {"conversion": "rate"}, control=10).variants[0].successes == 65


def test_an_average_of_single_values_skips_units_without_one():
    table = SMALL | {"rating": [4, None, 2, 5]}
    variants = analyze(table, {"rating": "average"}).variants
    assert [(v.mean, v.trials) for v in variants] == [(4, 2), (3.5, 2)]


def test_means_and_intervals_agree_with_tea_tasting():
    table = pa.table(shop(50_000))
    peers = {"spent": tt.Mean("spent"), "orders": tt.Mean("orders")}
    peers["order"] = tt.RatioOfMeans("spent", "orders")
    expected = tt.Experiment(peers, variant="group").analyze(table)
    result = analyze(table, {"spent": "sum", "orders": "count", "order": ORDER_VALUE})
    for metric in result.metrics:
        (control, ours), theirs = metric.variants, expected[metric.key]
        assert (control.mean, ours.mean, ours.lift) == pytest.approx(
            (theirs.control, theirs.treatment, theirs.rel_effect_size)
        )
        assert (*ours.lift_interval, *ours.difference_interval) == pytest.approx(
            (
                theirs.rel_effect_size_ci_lower,
                theirs.rel_effect_size_ci_upper,
                theirs.effect_size_ci_lower,
                theirs.effect_size_ci_upper,
            ),
            rel=1e-3,
        )
        chance = ours.p_beats_control
        assert 2 * min(chance, 1 - chance) == pytest.approx(theirs.pvalue, abs=1e-4)


@pytest.mark.parametrize("make", MAKERS[:4])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"spent": [1.0, None, 2.0, None]}, "'spent' has 2 missing values"),
        ({"spent": [True, None, False, True]}, "'spent' has 1 missing value"),
        ({"spent": [1.0, np.inf, 2.0, 3.0]}, "infinite"),
        ({"spent": ["1", "2", "3", "4"]}, "'spent' must hold numbers"),
        ({"group": ["A", None, "B", "B"]}, "'group' has missing values"),
        ({"group": ["A", "", "B", "B"]}, "'group' has missing values"),
        ({"group": [0.0, np.nan, 1.0, 1.0]}, "'group' has missing values"),
        ({"group": ["A"] * 4}, "number of variants"),
    ],
)
def test_bad_columns_are_named(make, change, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        analyze(make(SMALL | change))


@pytest.mark.parametrize(
    ("table", "settings", "cause"),
    [
        ([1, 2], {}, "table must be"),
        (pl.DataFrame(SMALL).lazy(), {}, "table must be"),
        ({"group": [], "spent": []}, {}, "number of variants"),
        ({"group": range(500), "spent": range(500)}, {}, "more than 100 variants"),
        (SMALL | {"spent": [1, 2]}, {}, "'spent' has 2 rows, not 4"),
        (SMALL, {"variant": "arm"}, "no column named 'arm': it has 'group', 'spent', 'orders'"),
        (SMALL, {"control": "C"}, "control 'C' is not among the variants A, B"),
        (SMALL, {"day": "group"}, "'group' must hold dates"),
        (SMALL | {"day": [date(2026, 3, 1), None] * 2}, {"day": "day"}, "2 missing values"),
        (SMALL, {"metrics": {}}, "at least one column"),
        (SMALL, {"metrics": {"spent": "mean"}}, "'sum', 'count' or 'average', not 'mean'"),
        (SMALL, {"metrics": {"spent": "rate"}}, "only 0 and 1"),
        (SMALL, {"metrics": {"spent": {"kind": "sum", "limit": 3}}}, "no option 'limit'"),
        (SMALL, {"metrics": {"spent": {"kind": "average", "cap": 3}}}, "takes a cap"),
        (SMALL, {"metrics": {"spent": "sum", "orders": {"guardrail": True}}}, "needs a goal"),
        (SMALL | {"orders": [0] * 4}, {"metrics": {"order": ORDER_VALUE}}, "'orders' is 0"),
        (SMALL | {"spent": [-1] * 4}, {"metrics": {"spent": "count"}}, "cannot be negative"),
        (SMALL, {"threshold": 95}, "threshold"),
    ],
)
def test_bad_settings_are_named(table, settings, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        analyze(table, **settings)


def test_a_notebook_shows_a_table_with_names_escaped():
    table = {"group": ["<b>", "<b>", "A&B", "A&B"], "<i>": SMALL["spent"]}
    html = analyze(table, {"<i>": "sum"})._repr_html_()
    assert "<tr><td>&lt;i&gt;</td><td>&lt;b&gt;</td><td>2</td><td>50.00</td>" in html
    assert not re.search("<b>|<i>|A&B", html)


def test_cdnow_by_even_and_odd_id(datasets):
    table = public.cdnow(datasets, *public.OCTOBER)
    result = analyze(table | {"group": table["id"] % 2, "bought": table["orders"] > 0}, METRICS)
    totals = [[variant.total for variant in metric.variants] for metric in result.metrics]
    assert totals == [pytest.approx([40_988.16, 40_518.11]), [1125, 1201], [848, 879]]
    assert (result.verdict, result.concerns) == ("collecting", ())


def test_one_player_dominates_cookie_cats_until_a_cap(datasets):
    table = pl.read_csv(datasets / "cookie_cats.csv")
    plain, capped = (
        analyze(table, {"sum_gamerounds": {"kind": "sum", "cap": cap}}, variant="version")
        for cap in (None, 1000)
    )
    assert [v.mean for v in plain.variants] == pytest.approx([52.456, 51.299], abs=5e-4)
    assert [v.mean for v in capped.variants] == pytest.approx([50.952, 50.846], abs=5e-4)
    assert "in gate_30 the furthest is up to about 50,000" in plain.checks[-1].message
    assert "such as 1,000" in plain.checks[-1].next_step
    assert status(capped, "outliers") == "ok"
