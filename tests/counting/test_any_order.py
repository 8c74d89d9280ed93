"""Random events, in random orders and batches, against a plain recount."""

import itertools
import os
from collections import Counter
from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from likelier.counting import facts
from likelier.counting.verify import verify
from tests.counting.plain import recount
from tests.support.api import alias, conversion, exposure, rates, totals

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


def deliver(api, batches, prefix):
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
    @given(batches_of(unit_events), st.integers(6, 12), st.sampled_from([1, 2, facts.CROWD]))
    def check(batches, new_end, crowd):
        monkeypatch.setattr(facts, "CROWD", crowd)  # so that few conversions are set aside too
        prefix = f"{next(examples)}-"
        both = [{"key": "buy"}, {"key": "click", "window_hours": 3}]
        api.create(f"{prefix}first", metrics=both, starts_at=at(2), ends_at=at(10))
        api.create(f"{prefix}second", metrics=both[:1], ends_at=at(12))
        events = deliver(api, batches, prefix)

        windows = {"buy": None, "click": 3}
        assert counted(api.look(f"{prefix}first")) == recount(events, "first", windows, 2, 10)
        assert counted(api.look(f"{prefix}second")) == recount(events, "second", {"buy": 0}, 0, 12)

        api.edit(f"{prefix}first", ends_at=at(new_end))
        api.edit(f"{prefix}second", metrics=both)
        assert counted(api.look(f"{prefix}first")) == recount(events, "first", windows, 2, new_end)
        assert counted(api.look(f"{prefix}second")) == recount(events, "second", windows, 0, 12)

    check()
    assert list(verify(database)) == []


def test_units_with_very_many_conversions_count_as_a_plain_recount_does(api, monkeypatch):
    monkeypatch.setattr(facts, "CROWD", 2)
    few = st.sampled_from("uuuvw")
    converted = st.builds(conversion, few, st.sampled_from(["buy", "click"]), time=hours)
    others = st.builds(exposure, few, st.just("A"), st.just("first"), time=hours)
    others |= st.builds(alias, few, units, time=hours)
    often = st.integers(0, 4).flatmap(lambda n: converted if n else others)

    @settings(max_examples=EXAMPLES // 4)
    @given(st.lists(st.lists(often, min_size=1, max_size=3), min_size=12, max_size=16))
    def check(batches):
        prefix = f"{next(examples)}-"
        both = [{"key": "buy"}, {"key": "click", "window_hours": 3}]
        api.create(f"{prefix}first", metrics=both, starts_at=at(2), ends_at=at(10))
        events = deliver(api, [(batch, False, False) for batch in batches], prefix)
        windows = {"buy": None, "click": 3}
        assert counted(api.look(f"{prefix}first")) == recount(events, "first", windows, 2, 10)

    check()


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
            for e in deliver(api, batches, prefix)
            if 2 <= e["time"] <= 10
        )
        expected = {variant: (successes, trials) for _, trials, successes, variant in standing}
        assert rates(api.look(f"{prefix}nightly")) == {"A": (0, 0), "B": (0, 0)} | expected

    check()
    assert list(verify(database)) == []
