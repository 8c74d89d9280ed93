"""Words alerts, and turns them and reports into messages for the outbox."""

from likelier import clock
from likelier.delivery.message import Message, payload
from likelier.reports import entries, render
from likelier.reports.claims import FINAL, Claim
from likelier.reports.model import Alert, AlertKind, Entry, Report

_MOST_IN_CHAT = 30  # experiments


def alert(claim: Claim, entry: Entry) -> Alert:
    assert claim.verdict != "collecting"
    is_control = claim.leader == entry.variants[0].key
    titles = {
        "confirmed": f"Confirmed: {'keep' if is_control else 'ship'} {claim.leader}",
        "flagged": f"Flagged, not confirmed: {claim.leader} leads",
        "futile": "Futile: nothing to gain",
        "blocked": "Blocked: no decision is possible",
    }
    summaries = {
        "confirmed": "The evidence is in, and the verdict has held.",
        "flagged": "This may be luck, so do not act on it yet.",
        "futile": "More data is unlikely to change that.",
        "blocked": "Nothing is flagged until the cause is dealt with.",
    }
    title, summary = f"{titles[claim.verdict]} in {entry.name}", summaries[claim.verdict]
    to_weigh = entry.concerns or entry.doubts
    if to_weigh:
        title = f"{claim.verdict.capitalize()}: {entry.headline}, in {entry.name}"
    if to_weigh and claim.verdict in FINAL:
        summary = "The verdict has held, but there is more to weigh before you act on it."
    return _alert(claim.verdict, claim, entry, title, summary)


def concern(claim: Claim, entry: Entry) -> Alert:
    assert claim.made_at
    title = f"New concern: {entry.headline}, in {entry.name}"
    summary = f"There is more to weigh than the alert of {render.moment(claim.made_at)} said."
    return _alert("concern", claim, entry, title, summary)


def retraction(claim: Claim, entry: Entry) -> Alert:
    assert claim.made_at
    title = f"Retracted: {claim.leader} is no longer {claim.verdict} in {entry.name}"
    summary = (
        f"Do not rely on the alert of {render.moment(claim.made_at)}. "
        f"The verdict is now {entries.standing(entry)}."
    )
    return _alert("retracted", claim, entry, title, summary)


def of_alert(alert: Alert) -> Message:
    kind = f"alert.{alert.kind}"
    chat = render.chat()
    return Message(
        type=kind,
        topic=f"experiment {alert.experiment.key}",
        payload=payload(kind, alert),
        subject=alert.title,
        html=render.alert(alert),
        paragraphs=[str(chat.alert(alert)), str(chat.details(alert.experiment))],
        footer=str(chat.footer(alert.warning, "Open the experiment", alert.experiment.url)),
    )


def of_report(report: Report, html: str) -> Message:
    chat, first = render.chat(), report.experiments[:_MOST_IN_CHAT]
    return Message(
        type="report.created",
        topic=report_topic(report.id or ""),
        payload=payload("report.created", report),
        subject=f"{report.title}: {report.summary}",
        html=html,
        paragraphs=[str(chat.report(report)), *(str(chat.entry(e)) for e in first)],
        left_out=len(report.experiments) - len(first),
        footer=str(chat.footer(report.warning, "Open the whole report", report.url)),
    )


def report_topic(report_id: str) -> str:
    return f"report {report_id}"


def _alert(kind: AlertKind, claim: Claim, entry: Entry, title: str, summary: str) -> Alert:
    return Alert(
        kind=kind,
        variant=claim.leader,
        created_at=clock.now(),
        title=title,
        summary=summary,
        warning=entries.WARNING,
        experiment=entry,
    )
