"""Random events, in random orders and batches, against a plain recount."""

import itertools
import os
from collections import Counter
from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from likelier.counting import counter, rounds
from likelier.counting.verify import verify
from tests.counting.plain import recount
from tests.support.api import alias, conversion, counts, exposure, rates, totals

EXAMPLES = int(os.environ.get("EXAMPLES", "50"))

hours = st.integers(0, 12)
units = st.sampled_from("uvwxy")
experiments = st.sampled_from(["first", "second"])
metrics = st.sampled_from(["buy", "click", "untracked"])
unit_events = st.one_of(
    st.builds(exposure, units, st.sampled_from("AAB"), experiments, time=hours),
    st.builds(exposure, units, st.just("A"), experiments, time=hours),
    st.builds(conversion, units, metrics, time=hours),
    st.builds(conversion, units, metrics, time=hours, experiment=experiments),
    st.builds(alias, units, units, time=hours),
)
examples = itertools.count()


def batches_of(events):
    """Each batch comes with whether it is sent twice, and whether it is voided."""
    batch = st.tuples(
        st.lists(events, min_size=1, max_size=8), st.booleans(), st.sampled_from([0, 0, 0, 1])
    )
    return st.lists(batch, min_size=2, max_size=7)


def at(hour):
    return (datetime(2026, 3, 1, 18, tzinfo=UTC) + timedelta(hours=hour)).isoformat()


def deliver(api, batches, prefix, count):
    """Sends the batches with their own names, and returns the events that stand."""
    ids, to_void = itertools.count(), []
    for events, twice, voided in batches:
        named = [
            event
            | {
                name: prefix + event[name]
                for name in ("unit", "alias", "experiment")
                if name in event
            }
            | {"time": at(event["time"]), "id": f"{prefix}{next(ids)}"}
            for event in events
        ]
        receipt = api.send(*named)
        if len(named) % 2:
            count()  # so that later events meet counted ones, and not only each other
        if twice:
            assert api.send(*named)["duplicates"] == len(named)
        if voided:
            to_void.append(receipt)
        elif to_void and twice:
            api.void(to_void.pop(0))
    for receipt in to_void:
        api.void(receipt)
    return [event for events, _, voided in batches if not voided for event in events]


def counted(results):
    found = Counter({name: results["excluded"][name] for name in ("conflicted", "before_exposure")})
    for metric in results["metrics"]:
        for variant, outcome in itertools.product(
            metric["variants"], ("successes", "failures", "pending")
        ):
            found[metric["key"], variant["key"], outcome] = variant[outcome]
    return {key: number for key, number in found.items() if number}


def test_unit_events_count_as_a_plain_recount_does(api, database, monkeypatch):
    @settings(max_examples=EXAMPLES)
    @given(batches_of(unit_events), st.integers(6, 12), st.sampled_from([1, 3, 100]))
    def check(batches, new_end, round_size):
        monkeypatch.setattr(rounds, "MOST_EVENTS", round_size)
        monkeypatch.setattr(rounds, "MOST_RECOUNTED", 40 * round_size)
        prefix = f"{next(examples)}-"
        both = [{"key": "buy"}, {"key": "click", "window_hours": 3}]
        api.create(f"{prefix}first", metrics=both, starts_at=at(2), ends_at=at(10))
        api.create(f"{prefix}second", metrics=both[:1], ends_at=at(12))
        events = deliver(api, batches, prefix, lambda: counter.catch_up(database))

        def assert_agrees(key, *rules):
            assert counted(api.look(prefix + key)) == recount(events, key, *rules, prefix)

        windows = {"buy": None, "click": 3}
        assert_agrees("first", windows, 2, 10)
        assert_agrees("second", {"buy": 0}, 0, 12)

        api.edit(f"{prefix}first", ends_at=at(new_end))
        api.edit(f"{prefix}second", metrics=both)
        assert_agrees("first", windows, 2, new_end)
        assert_agrees("second", windows, 0, 12)

    check()
    assert list(verify(database)) == []


def test_counts_add_up_whatever_the_period_becomes(api, database):
    numbers = st.integers(0, 5), st.integers(5, 9)
    events = st.builds(counts, st.sampled_from("AB"), *numbers, st.just("daily"), time=hours)

    @settings(max_examples=15)
    @given(batches_of(events), st.integers(2, 12))
    def check(batches, end):
        prefix = f"{next(examples)}-"
        api.create(f"{prefix}daily", starts_at=at(2), ends_at=at(10))
        standing = deliver(api, batches, prefix, lambda: counter.catch_up(database))
        api.edit(f"{prefix}daily", ends_at=at(end))
        within = [event for event in standing if 2 <= event["time"] <= end]
        look = api.look(f"{prefix}daily")
        assert look["excluded"]["outside_period"] == len(standing) - len(within)
        for variant in look["metrics"][0]["variants"]:
            for outcome in ("successes", "failures"):
                assert variant[outcome] == sum(
                    e[outcome] for e in within if e["variant"] == variant["key"]
                )

    check()
    assert list(verify(database)) == []


def test_the_latest_totals_stand(api, database):
    numbers = st.integers(0, 5), st.integers(5, 9)
    events = st.builds(totals, st.sampled_from("AB"), *numbers, st.just("nightly"), time=hours)

    @settings(max_examples=25)
    @given(batches_of(events))
    def check(batches):
        prefix = f"{next(examples)}-"
        api.create(f"{prefix}nightly", starts_at=at(2), ends_at=at(10))
        standing = sorted(
            (e["time"], e["successes"] + e["failures"], e["successes"], e["variant"])
            for e in deliver(api, batches, prefix, lambda: counter.catch_up(database))
            if 2 <= e["time"] <= 10
        )
        expected = {variant: (successes, trials) for _, trials, successes, variant in standing}
        assert rates(api.look(f"{prefix}nightly")) == {"A": (0, 0), "B": (0, 0)} | expected

    check()
    assert list(verify(database)) == []
