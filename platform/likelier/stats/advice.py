"""A result in a few words, and what to do about it: the same wherever it is shown."""

from typing import TYPE_CHECKING, Literal, NamedTuple

from likelier.stats import wording

if TYPE_CHECKING:
    from likelier.stats.results import Result

# An experiment has `ended` when its period is over, and nobody has stopped it yet.
Stage = Literal["draft", "running", "ended", "stopped"]
Tone = Literal["good", "caution", "bad", "neutral"]
# In the order of a report. "weigh" is for a confirmed challenger with concerns or doubts, "keep"
# for a confirmed control, and "none" for an experiment that is not running.
Action = Literal["ship", "weigh", "keep", "fix", "stop", "wait", "none"]


class Advice(NamedTuple):
    headline: str
    tone: Tone
    action: Action
    next_step: str


def advise(result: "Result", stage: Stage) -> Advice:
    if stage == "draft":
        step = "Start it when the variants are ready. Until then, events are kept and not counted."
        return Advice("Not started yet", "neutral", "none", step)
    over = stage != "running"
    return Advice(
        _headline(result, over=over),
        _tone(result),
        "none" if stage == "stopped" else _action(result, over=over),
        _next_step_once_over(result) if over else result.next_step,
    )


def _needs_weighing(result: "Result") -> bool:
    return bool(result.concerns or result.doubts)


def _headline(result: "Result", *, over: bool) -> str:
    """What to do. Once an experiment is over, or where there is more to weigh, what it showed."""
    leader, metric = result.leader, result.metrics[0].key
    concerns = f", with {wording.count(len(result.concerns), 'concern')}" * bool(result.concerns)
    match result.verdict:
        case "confirmed" if concerns:
            return f"{leader} wins on {metric}{concerns}"
        case "confirmed" if result.doubts:
            return f"{leader} wins on {metric}, but may lose on {wording.listed(result.doubts)}"
        case "confirmed" if over:
            return f"{leader} is the confirmed winner"
        case "confirmed":
            return f"Keep {leader}" if leader == result.variants[0].key else f"Ship {leader}"
        case "flagged":
            return f"{leader} leads, but is not confirmed{'' if over else ' yet'}{concerns}"
        case "futile" if concerns:
            return f"No gain worth having on {metric}{concerns}"
        case "futile":
            return "Nothing to gain" if over else "Stop: nothing to gain"
        case "blocked" if any(check.status == "failed" for check in result.checks):
            return "Do not trust these results"
        case "blocked":
            return "A guardrail was harmed" if over else "Stop: a guardrail is harmed"
        case "collecting" if over:
            return f"No winner was found{concerns}"
        case "collecting" if not any(v.trials + v.pending for v in result.variants):
            return "Waiting for data"
        case "collecting":
            return f"Keep collecting{concerns}"


def _tone(result: "Result") -> Tone:
    if result.verdict == "blocked":
        return "bad"
    if _needs_weighing(result) or result.verdict == "flagged":
        return "caution"
    return "good" if result.verdict == "confirmed" else "neutral"


def _action(result: "Result", *, over: bool) -> Action:
    match result.verdict:
        case "confirmed" if result.leader == result.variants[0].key:
            return "keep"
        case "confirmed":
            return "weigh" if _needs_weighing(result) else "ship"
        case "blocked":
            return "fix"
        case "futile":
            return "stop"
        case "flagged" | "collecting":
            return "stop" if over else "wait"


def _next_step_once_over(result: "Result") -> str:
    """The rule knows counts alone, and would advise collecting more where none can come."""
    if result.verdict in ("flagged", "collecting"):
        return "It has ended with nothing confirmed. To settle it, run it again with more units."
    if result.verdict == "futile" and not result.concerns:
        return f"Keep {result.variants[0].key}, the control."
    return result.next_step
