"""Small worked cases of what counts as what."""

import itertools
import time

import pytest
from sqlalchemy import func, select

from likelier.counting import facts
from likelier.store.tables.counts import beta_states, unit_facts
from likelier.store.tables.log import events
from tests.support.api import alias, conversion, counts, exposure, rates, totals


def at(clock):
    return f"2026-03-01T{clock}:00Z"


def test_a_unit_counts_once(api, database):
    api.create()
    for _ in range(4):
        api.send(exposure("u", "A"))
    api.send(*[conversion("u")] * 3)
    assert rates(api.look()) == {"A": (1, 1), "B": (0, 0)}
    with database.read() as connection:
        assert connection.scalar(select(func.count()).where(unit_facts.c.repeat)) == 3


def test_only_a_conversion_after_the_exposure_counts(api):
    api.create()
    api.send(conversion("u", time=at("09:00")), exposure("u", "A", time=at("09:05")))
    results = api.look()
    assert (rates(results)["A"], results["excluded"]["before_exposure"]) == ((0, 1), 1)
    api.send(conversion("u", time=at("09:10")))
    assert rates(api.look())["A"] == (1, 1)


def test_a_conversion_waits_for_its_exposure(api):
    api.create()
    api.send(conversion("u", time=at("10:05")), *(conversion(f"never{n}") for n in range(6)))
    assert rates(api.look()) == {"A": (0, 0), "B": (0, 0)}
    api.send(exposure("u", "A", time=at("10:00")))
    assert rates(api.look()) == {"A": (1, 1), "B": (0, 0)}


def test_a_unit_that_saw_two_variants_counts_in_neither(api):
    api.create()
    for event in (exposure("u", "A"), exposure("u", "B"), conversion("u")):
        api.send(event)
    results = api.look()
    assert rates(results) == {"A": (0, 0), "B": (0, 0)}
    assert results["excluded"]["conflicted"] == 1


def test_counts_append_to_the_beta_state_in_sql(api, database):
    api.create()
    api.send(counts("A", 7, 10))
    assert api.look()["metrics"][0]["variants"][0]["mean"] == pytest.approx(8 / 12)
    api.send(counts("A", 5, 10))
    with database.read() as connection:
        state = select(beta_states.c.alpha, beta_states.c.beta).where(beta_states.c.variant == "A")
        assert tuple(connection.execute(state).one()) == (13, 9)


def test_a_prior_is_added_to_the_counts(api):
    api.create(metrics=[{"key": "buy", "prior": {"alpha": 20, "beta": 380}}])
    api.send(counts("A", 6, 100))
    control = api.look()["metrics"][0]["variants"][0]
    assert (control["alpha"], control["beta"]) == (26, 474)


def test_totals_that_arrive_late_do_not_override_later_ones(api):
    api.create()
    api.send(totals("A", 90, 1700, time="2026-03-02T00:00:00Z"))
    api.send(totals("A", 40, 800, time="2026-03-01T00:00:00Z"))
    assert rates(api.look())["A"] == (90, 1700)


def test_a_voided_batch_is_as_if_never_sent_and_stays_in_the_log(api, database):
    api.create()
    typo = api.send(counts("A", 500, 1000, id="monday"))
    assert api.void(typo)["voided_by"] == api.void(typo)["voided_by"]
    api.edit(threshold=0.99)  # nothing is counted, so nothing is fixed
    api.send(totals("A", 50, 1000, id="monday"))  # its id and the kind of data are free again
    assert rates(api.look())["A"] == (50, 1000)
    with database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(events)) == 2


def test_voiding_a_first_exposure_promotes_its_repeat(api):
    api.create()
    first = api.send(exposure("u", "A", time=at("09:00")))
    api.send(conversion("u", time=at("09:30")), exposure("u", "A", time=at("10:00")))
    api.void(first)
    assert rates(api.look())["A"] == (0, 1)


def test_integers_are_read_as_their_text(api):
    api.create(variants=[0, 1])
    api.send(exposure(7, 1), exposure("7", "1"), conversion("7"), exposure("007", "0"))
    assert rates(api.look()) == {"0": (0, 1), "1": (1, 1)}


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo"])
def test_the_period_does_not_depend_on_any_time_zone(api, monkeypatch, request, zone):
    request.addfinalizer(time.tzset)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        api.create(starts_at="2026-03-01T00:00:00Z")
        api.send(exposure("out", "A", time="2026-03-01T01:30:00+02:00"))
        api.send(exposure("in", "B", time="2026-02-28T20:00:00-05:00"))
        results = api.look()
    assert rates(results) == {"A": (0, 0), "B": (0, 1)}
    assert results["excluded"]["outside_period"] == 1


def test_a_conversion_counts_in_every_experiment_unless_it_names_one(api):
    for key in ("one", "two"):
        api.create(key)
        api.send(exposure("u", "A", key), exposure("v", "B", key))
    api.send(conversion("u"), conversion("v", experiment="two"))
    assert rates(api.look("one")) == {"A": (1, 1), "B": (0, 1)}
    assert rates(api.look("two")) == {"A": (1, 1), "B": (1, 1)}


def test_an_anonymous_id_and_its_account_are_one_unit_in_any_order(api):
    api.create()
    for n, order in enumerate(itertools.permutations(range(3))):
        story = [
            exposure(f"anon{n}", "B", time=at("09:00")),
            alias(f"anon{n}", f"u{n}"),
            conversion(f"u{n}", time=at("09:30")),
        ]
        for step in order:
            api.send(story[step])
    assert rates(api.look()) == {"A": (0, 0), "B": (6, 6)}


def test_of_two_ids_the_one_exposed_first_decides(api):
    api.create()
    api.send(exposure("anon", "B"))
    api.send(alias("anon", "u"), exposure("u", "A"), conversion("u"))
    results = api.look()
    assert rates(results) == {"A": (0, 0), "B": (1, 1)}
    [check] = [check for check in results["checks"] if check["key"] == "units"]
    assert "one id" in check["next_step"]


def test_an_id_claimed_by_two_units_links_to_neither(api):
    api.create()
    api.send(exposure("device", "B"), alias("device", "u1"), conversion("u1"))
    assert rates(api.look())["B"] == (1, 1)
    api.send(alias("device", "u2"))
    assert rates(api.look())["B"] == (0, 1)


def test_voiding_claims_on_a_shared_id_links_it_to_the_one_left(api):
    api.create()
    api.send(exposure("device", "B"), conversion("u3"))
    claims = [api.send(alias("device", f"u{n}")) for n in range(4)]
    for claim in claims[:3]:
        assert rates(api.look())["B"] == (0, 1)
        api.void(claim)
    assert rates(api.look())["B"] == (1, 1)


def test_a_unit_with_a_long_history_is_not_read_whole_for_each_conversion(api, monkeypatch):
    api.create()
    api.send(*[conversion("u", time=at("08:00"))] * 1000)
    api.send(exposure("u", "A", time=at("09:00")))
    api.send(conversion("u", time=at("10:00")))
    load, read = facts.load, []

    def noting(*arguments):
        found = load(*arguments)
        read.extend(found.get("u", ()))
        return found

    monkeypatch.setattr(facts, "load", noting)
    api.send(conversion("u", time=at("11:00")), exposure("u", "A", time=at("11:00")))
    assert len(read) == facts.CROWD + 2
    look = api.look()
    assert (rates(look)["A"], look["excluded"]["before_exposure"]) == ((1, 1), 1000)


@pytest.mark.only("sqlite")
def test_a_missing_id_makes_no_one_person_of_many(api):
    for link in (alias("anon", "undefined"), alias("null", "u")):
        assert "missing id" in api.http.post("/api/v1/events", json=link).json()["detail"]
