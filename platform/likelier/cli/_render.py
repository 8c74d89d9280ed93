"""Results and plans for a terminal. Names come from users, so nothing here is read as markup."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console

from likelier.stats import wording
from likelier.stats.results import MetricResult, Plan, Result, VariantResult, Wait, Worth

_VERDICT_STYLES = {"confirmed": "green", "flagged": "yellow", "blocked": "red"}
_HARMS = {"harmed": "harmed", "in_doubt": "in doubt"}


def show_result(result: Result) -> None:
    console = _console()
    for metric in result.metrics:
        _show_metric(console, metric, result.threshold)
    style = f"bold {_VERDICT_STYLES.get(result.verdict, '')}"
    console.print(f"{result.verdict}: {result.next_step}", style=style)
    console.print(result.reason)
    if result.units_left:
        console.print(
            f"At these rates, a final verdict needs roughly {result.units_left:,} more units."
        )
    if result.lift_note:
        console.print(result.lift_note)
    for check in result.checks:
        if check.status in ("warning", "failed") and check.message != result.reason:
            console.print(f"{check.status}: {check.message} {check.next_step}", style="yellow")
    console.print(f"\n{result.peeking.warning}")


def show_plan(plan: Plan) -> None:
    console = _console()
    console.print(
        f"If a challenger truly improves a rate of {wording.setting(plan.rate)} by "
        f"{wording.setting(plan.min_lift)}, in units over all variants:"
    )
    _show_table(
        console,
        ["until", "half of experiments", "80% of experiments"],
        [
            [f"a first flag, over {plan.looks} looks", *_wait(plan.first_flag)],
            ["a flag at a single look", *_wait(plan.flag)],
            ["confirmation", *_wait(plan.confirmation)],
        ],
    )
    console.print(f"If {wording.setting(plan.win_share)} of ideas really win:")
    _show_table(
        console,
        ["result", "winners get it", "others get it", "chance that it is real"],
        [
            ["flagged at some look", *_worth(plan.flag_worth)],
            ["confirmed", *_worth(plan.confirmation_worth)],
            ["confirmed twice", *_worth(plan.repeat_worth)],
        ],
    )


def _console() -> Console:
    # The terminal does the wrapping, so that piped output keeps each sentence on one line.
    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def _show_metric(console: Console, metric: MetricResult, threshold: float) -> None:
    notes = ["guardrail"] * metric.guardrail + ["lower is better"] * (metric.goal == "decrease")
    console.print(f"{metric.key} ({', '.join(notes)})" if notes else metric.key, style="bold")
    _show_table(
        console,
        ["variant", "counts", "mean", "P(beats control)", "P(best)", "lift (95% interval)", ""],
        (_row(variant, threshold) for variant in metric.variants),
    )


def _row(variant: VariantResult, threshold: float) -> list[str]:
    chance, lift = variant.p_beats_control, ""
    if variant.lift is not None and variant.lift_interval:
        low, high = map(wording.change, variant.lift_interval)
        lift = f"{wording.change(variant.lift)} ({low} to {high})"
    notes = [
        "confirmed" if variant.confirmed else "flagged" if variant.flagged else "",
        _HARMS.get(variant.harm or "", ""),
        f"{variant.pending:,} pending" if variant.pending else "",
    ]
    return [
        variant.key,
        f"{variant.successes}/{variant.trials}",
        wording.rate(variant.mean),
        "control" if chance is None else wording.probability(chance, threshold),
        wording.probability(variant.p_best, threshold),
        lift,
        ", ".join(filter(None, notes)),
    ]


def _wait(wait: Wait) -> list[str]:
    return [
        f"{units:,}" if days is None else f"{units:,} ({wording.count(days, 'day')})"
        for units, days in ((wait.median_units, wait.median_days), (wait.p80_units, wait.p80_days))
    ]


def _worth(worth: Worth) -> list[str]:
    return [*map(wording.percent, (worth.true_positive, worth.false_positive, worth.chance_real))]


def _show_table(console: Console, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Rich's own tables cut or fold a figure to fit the terminal; these never do."""
    lines = [header, *rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        )
        console.print("  ".join(cells).rstrip(), style="dim" if line is header else None)
    console.print()
