"""The counting rules, written as plainly as possible, with no regard for speed."""

from collections import Counter, defaultdict
from hashlib import md5


def recount(events, experiment, metrics, start, end, prefix=""):
    """Counts from events whose times are whole hours. `metrics` maps each key to its window."""

    def lot(exposure):
        return md5(f"{exposure['variant']} {prefix}{exposure['unit']}".encode()).hexdigest()

    claimants = defaultdict(set)
    for event in events:
        if event["type"] == "alias" and event["alias"] != event["unit"]:
            claimants[event["alias"]].add(event["unit"])

    def person(unit):
        return next(iter(claimants[unit])) if len(claimants[unit]) == 1 else unit

    relevant = [
        event
        for event in events
        if event["type"] != "alias"
        and event.get("experiment", experiment) == experiment
        and start <= event["time"] <= end
    ]
    found = Counter()
    for who in {person(event["unit"]) for event in relevant}:
        theirs = [event for event in relevant if person(event["unit"]) == who]
        seen = [event for event in theirs if event["type"] == "exposure"]
        if not seen:
            continue
        first = min(seen, key=lambda event: (event["time"], lot(event)))
        if len({event["variant"] for event in seen if event["unit"] == first["unit"]}) > 1:
            found["conflicted"] += 1
        for metric, window in metrics.items():
            delays = [e["time"] - first["time"] for e in theirs if e.get("metric") == metric]
            found["before_exposure"] += sum(delay < 0 for delay in delays)
            if window and first["time"] + window > end:
                outcome = "pending"
            elif any(0 <= delay <= (window or delay) for delay in delays):
                outcome = "successes"
            else:
                outcome = "failures"
            found[metric, first["variant"], outcome] += 1
    return +found
