"""Rows that add up other rows, and so would count their trials twice.

`skip` is the option that leaves out a row of the file, short of the row's number.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from likelier.files.reading.cells import fold, loose, shown
from likelier.files.reading.options import UnclearError
from likelier.files.sorting import Row
from likelier.stats.wording import count

_LABEL = re.compile(
    r"(?:(?:grand|sub)[ -]?)?totals?(?: ?[:(].*| général| general)?|.* total"
    r"|(?:sum|summe|gesamt(?:ergebnis|summe)?|insgesamt|totale|totaal|suma|somme|итого|合計|合计"
    r"|all(?: variants| groups| users| visitors| devices| traffic)?|alle|overall|average):?"
)
_NAMES_METRICS = re.compile(r"(?:metric|kpi|measure|goal|event)(?:name|type|key)?")
_SAYS_RUNNING = re.compile(r"[ck]umul|running|todate|sofar")


class Total(NamedTuple):
    row: int
    variant: str  # folded
    time: int | None
    successes: int
    trials: int
    labels: int  # cells that call it a total
    metric: str  # if a column names it


def is_label(cell: str) -> bool:
    return bool(_LABEL.fullmatch(fold(cell[:100])))


def metric_column(header: Sequence[str], chosen: Collection[int]) -> int | None:
    named = (place for place, name in enumerate(header) if _NAMES_METRICS.fullmatch(loose(name)))
    return next((place for place in named if place not in chosen), None)


def refuse_shared_trials(file: str, rows: Sequence[Total], skip: str) -> None:
    """A row for each metric: known by a column of their names, or by trials that all repeat."""
    others = [row.row for row in rows if row.metric != rows[0].metric]
    alike = defaultdict(list)
    for row in rows:
        alike[row.variant, row.time, row.trials].append(row.row)
    # With no times, one number of trials throughout is more likely a fixed sample each day.
    varied = len({key[1:] for key in alike}) > 1
    if not others and varied and min(map(len, alike.values())) > 1:
        others = sorted(row for group in alike.values() for row in group[1:])
    if others:
        raise UnclearError(
            f"{file}, row {others[0]} looks like another metric of the same trials, which adding "
            f"up would count twice. Keep one metric, with {_skipping(others, skip)} or, if each "
            "row stands alone, give --no-cumulative",
            "skip_row",
        )


def refuse_sums(file: str, rows: Sequence[Total], real: Collection[str], skip: str) -> None:
    """Finds them by arithmetic, whatever the language. `real` are variants named as such."""
    variants = _by_variant(rows)
    for group in (rows, *variants.values()):
        fewest = min((row.labels for row in group), default=0)
        for row in _sums_among(group):
            # Two equal rows are each half of their sum, and so is half the traffic at one rate.
            alone = variants[row.variant] == [row] == [rows[-1]] and row.variant not in real
            if row.labels > fewest or (alone and len(group) > 2):
                raise UnclearError(
                    f"{file}, row {row.row} is the sum of other rows: a totals row. Leave it out "
                    f"with {skip}{row.row}"
                    + (
                        f" or, if {shown(row.variant)} is a variant, give each its --weight" * alone
                    ),
                    "skip_row",
                )


def refuse_subtotals(file: str, rows: Sequence[Total], skip: str) -> None:
    """Less certain ones: labelled but of other numbers, or unlabelled but in every variant."""
    groups = _by_variant(rows).values()
    found = []
    for group in groups:
        fewest = min(row.labels for row in group)
        found += [row.row for row in group if row.labels > fewest and row.trials]
    if not found:
        unlabelled = [_sums_of_runs(g) or _sums_among(g)[:1] if len(g) > 2 else [] for g in groups]
        found = [row.row for rows in unlabelled for row in rows] if all(unlabelled) else []
    if found := sorted(found):
        raise UnclearError(
            f"{file}, row {found[0]} looks like a subtotal, which would count its trials twice. "
            f"Leave such rows out with {_skipping(found, skip)} or, if each "
            "row stands alone, give --no-cumulative",
            "skip_row",
        )


def only_grow(rows: Sequence[Total], days: int = 2) -> bool:
    groups = _by_variant(rows).values()
    # Where no column of times was named, the newest row may come first.
    return bool(rows) and any(all(_accumulates(g[::way], days) for g in groups) for way in (1, -1))


def refuse_running_totals(file: str, rows: Sequence[Total], trials_column: str) -> None:
    # Without times, three rows that grow are more likely segments in the order of their size.
    days = 3 if rows and rows[0].time else 4
    named_so = _SAYS_RUNNING.search(loose(trials_column)) and len(_by_variant(rows)) < len(rows)
    if named_so or only_grow(rows, days):
        raise UnclearError(
            f"In {file}, the numbers look like running totals, which only grow from row to row. "
            "If they are, give --cumulative with --time; if each row stands alone, --no-cumulative",
            "cumulative",
        )


def refuse_repeated_times(file: str, rows: Sequence[Total], skip: str) -> None:
    """Of running totals, one stands for each time, so rows for segments would be lost."""
    seen: dict[tuple[str, int | None], Total] = {}
    for row in rows:
        first = seen.setdefault((row.variant, row.time), row)
        if (first.successes, first.trials) != (row.successes, row.trials):
            raise UnclearError(
                f"{file}, rows {first.row} and {row.row} are different running totals for one "
                f"variant and time. Leave one out, as in {skip}{first.row}",
                "skip_row",
            )


def note_repeats(rows: Iterable[Row], earlier: Iterable[Row]) -> list[str]:
    """Exports that overlap repeat their days. But so, by chance, can two small segments."""
    seen = {(fold(variant), *numbers) for variant, *numbers in earlier}
    repeats = 0
    for _, variant, time, numbers in rows:
        same = (fold(variant), time, *numbers)
        repeats += same in seen and any(numbers)
        seen.add(same)
    note = (
        f"{count(repeats, 'row')} had the variant, time and numbers of an earlier one, and counted "
        "again. If the files overlap, import one that has each day once, with --replace."
    )
    return [note] if repeats else []


def _skipping(rows: Sequence[int], skip: str) -> str:
    return " ".join(f"{skip}{row}" for row in rows[:40]) + " and so on" * (len(rows) > 40)


def _sums_among(rows: Sequence[Total]) -> list[Total]:
    sums = sum(row.successes for row in rows), sum(row.trials for row in rows)
    return [row for row in rows if row.trials and (2 * row.successes, 2 * row.trials) == sums]


def _sums_of_runs(rows: Sequence[Total]) -> list[Total]:
    """Each row that adds up all those since the last such row, as a week's does its days."""
    found, run, successes, trials = [], 0, 0, 0
    for row in rows:
        if run > 1 and row.trials and (row.successes, row.trials) == (successes, trials):
            found.append(row)
            run = successes = trials = 0
        else:
            run, successes, trials = run + 1, successes + row.successes, trials + row.trials
    return found


def _accumulates(rows: list[Total], days: int) -> bool:
    rows = sorted(rows, key=lambda row: row.time or 0)
    return (
        len(rows) >= days
        and all(a.trials <= b.trials and a.successes <= b.successes for a, b in pairwise(rows))
        and rows[-1].trials > 2 * rows[0].trials
    )


def _by_variant(rows: Sequence[Total]) -> dict[str, list[Total]]:
    variants = defaultdict(list)
    for row in rows:
        variants[row.variant].append(row)
    return variants
