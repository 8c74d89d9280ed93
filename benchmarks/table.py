"""What every benchmark yields, and how it is printed."""

from collections.abc import Iterable
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    ours: str  # the measurement, with its unit
    baseline: str  # what it is held against, measured in the same run
    ratio: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def target(self) -> str:
        if self.at_least is not None:
            return f"≥ {self.at_least:g}" + ("" if self.ratio >= self.at_least else " MISSED")
        if self.at_most is not None:
            return f"≤ {self.at_most:g}" + ("" if self.ratio <= self.at_most else " MISSED")
        return ""


def show(rows: Iterable[Row]) -> None:
    """As Markdown, a row at a time."""
    print("| work | Likelier | baseline | ratio | target |\n|---|---|---|---|---|")
    for row in rows:
        cells = row.work, row.ours, row.baseline, f"{row.ratio:.2f}", row.target
        print(f"| {' | '.join(cells)} |", flush=True)
