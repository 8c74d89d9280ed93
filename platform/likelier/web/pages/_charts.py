"""The figures behind each chart. static/charts.js draws them."""

from collections.abc import Sequence
from html import escape
from itertools import compress, pairwise
from textwrap import wrap
from typing import Any

import msgspec

from likelier.decisions.documents import Point
from likelier.decisions.history import MOST_CHANGES
from likelier.decisions.replay import Days
from likelier.stats import wording
from likelier.stats.posterior import curve
from likelier.stats.results import Result, VariantResult
from likelier.web.pages import _figures

_CURVE = 80  # points


def data(result: Result, history: Sequence[Point] = (), days: Days | None = None) -> str:
    days, coloured = days or {}, _figures.coloured(result)
    chart = {
        "isRate": result.metrics[0].kind == "rate",
        "inDifferences": _figures.in_differences(result.featured),
        "threshold": result.threshold,
        "thresholdText": wording.setting(result.threshold),
        "times": [point.computed_at for point in history],
        "turns": [_turn(point, result) for point in turns(history)],
        "days": list(days),
        "crowded": len(coloured) < len(result.variants),
        "variants": [
            {
                "label": _label(variant.key),
                "colour": _figures.colour(index),
                "dash": _figures.dashes(index),
                "featured": variant in coloured,
                "curve": _curve(variant),
                "daily": [sum(day[index]) for day in days.values()],
                "course": _course(history, index, result) if index else None,
            }
            for index, variant in enumerate(result.variants)
        ],
    }
    return msgspec.json.encode(chart).decode()


def comparable(history: Sequence[Point], result: Result) -> list[Point]:
    """The looks with data on today's variants. Before any data, the variants may have changed."""
    keys = [variant.key for variant in result.variants]
    return [
        point
        for point in history
        if [variant.key for variant in point.variants] == keys
        and any(variant.trials for variant in point.variants)
    ]


def turns(history: Sequence[Point]) -> list[Point]:
    """The latest looks that changed the verdict or the leader. It all starts as collecting."""
    states = [("collecting", None), *((point.verdict, point.leader) for point in history)]
    changes = (before != after for before, after in pairwise(states))
    return list(compress(history, changes))[-MOST_CHANGES:]


def _turn(point: Point, result: Result) -> dict[str, Any]:
    """Its mark sits on the line of the challenger that led then, or else of today's featured."""
    chances = {variant.key: variant.p_beats_control for variant in point.variants[1:]}
    leader = f": {_label(point.leader)}" if point.leader else ""
    return {
        "time": point.computed_at,
        "verdict": point.verdict,
        "concerned": bool(point.concerns),
        "chance": chances.get(point.leader or "", chances[result.featured.key]),
        "text": f"Became {point.verdict}{leader}",
    }


def _course(history: Sequence[Point], index: int, result: Result) -> dict[str, Any]:
    looks, threshold = [point.variants[index] for point in history], result.threshold
    chances = [look.p_beats_control for look in looks]
    if _figures.in_differences(result.featured):
        effects = [(look.difference, look.difference_interval) for look in looks]
    else:
        effects = [(look.lift, look.lift_interval) for look in looks]
    return {
        "chance": _short(chances),
        # Worded here, since the chart's own rounding could cross the threshold.
        "chanceText": ["" if p is None else escape(wording.percent(p, threshold)) for p in chances],
        "lift": _short([effect for effect, _ in effects]),
        "low": _short([ends[0] if ends else None for _, ends in effects]),
        "high": _short([ends[1] if ends else None for _, ends in effects]),
    }


def _curve(variant: VariantResult) -> dict[str, Any] | None:
    if not (drawn := curve(variant, _CURVE)):
        return None
    if variant.alpha and variant.beta:
        text = _figures.beta(variant.alpha, variant.beta)
    else:
        text = f"mean {wording.amount(variant.mean or 0)}"
    return {"means": drawn[0], "heights": _short(drawn[1]), "text": text}


def _short(values: Sequence[float | None]) -> list[float | None]:
    """To six digits, not decimals: the density of a large amount is tiny."""
    return [value and float(f"{value:.6g}") for value in values]


def _label(text: str) -> str:
    """Plotly reads a label as HTML, and "%{" in it as a template. It breaks no lines itself."""
    return "<br>".join(escape(line, quote=False) for line in wrap(text, 40)).replace("%", "&#37;")
