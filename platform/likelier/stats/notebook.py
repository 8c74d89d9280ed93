"""A result as HTML, which Jupyter shows."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from likelier.stats import wording

if TYPE_CHECKING:
    from likelier.stats.results import MetricResult, Result, VariantResult

_COLUMNS = ("metric", "variant", "units", "mean", "beats control", "lift (95% interval)", "")


def html(result: "Result") -> str:
    advice = result.advice()
    rows = [_row(m, variant, result.threshold) for m in result.metrics for variant in m.variants]
    notes = [
        *(concern.message for concern in result.concerns),
        *(f"{c.message} {c.next_step}" for c in result.checks if c.status == "warning"),
        *filter(None, [result.lift_note, result.peeking.warning]),
    ]
    return (
        f"<div>{_each('h4', [advice.headline])}{_each('p', [result.reason, advice.next_step])}"
        f"<table><thead><tr>{_each('th', _COLUMNS)}</tr></thead><tbody>{''.join(rows)}</tbody>"
        f"</table><ul>{_each('li', notes)}</ul></div>"
    )


def _row(metric: "MetricResult", variant: "VariantResult", threshold: float) -> str:
    chance = variant.p_beats_control
    cells = (
        metric.key,
        variant.key,
        f"{variant.trials:,}",
        wording.mean(variant.mean, metric.kind),
        "control" if chance is None else wording.percent(chance, threshold),
        wording.effect(variant),
        wording.standing(variant),
    )
    return f"<tr>{_each('td', cells)}</tr>"


def _each(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)
