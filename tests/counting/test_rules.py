"""Small worked cases of what counts as what."""

import itertools
import time

import pytest
from sqlalchemy import func, select

from likelier.counting import counter
from likelier.store.tables.counts import beta_states
from likelier.store.tables.log import events
from tests.support.api import alias, conversion, counts, exposure, rates, totals


def at(clock):
    return f"2026-03-01T{clock}:00Z"


def test_a_unit_counts_once(api):
    api.create()
    for _ in range(4):
        api.send(exposure("u", "A"))
    api.send(*[conversion("u")] * 3)
    assert rates(api.look()) == {"A": (1, 1), "B": (0, 0)}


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


def units_check(results):
    return next(check for check in results["checks"] if check["key"] == "units")


def test_a_unit_that_saw_two_variants_counts_in_the_first(api):
    api.create()
    api.send(exposure("u", "A", time=at("09:30")), conversion("u"))
    api.send(exposure("u", "B", time=at("09:00")))
    results = api.look()
    assert rates(results) == {"A": (0, 0), "B": (1, 1)}
    assert (results["excluded"]["conflicted"], results["verdict"]) == (1, "blocked")


@pytest.mark.only("sqlite")
def test_regulars_who_saw_two_variants_make_no_winner_of_an_uneven_split(api):
    api.create(variants=[{"key": "A", "weight": 1}, {"key": "B", "weight": 9}], min_days=0)
    crowd = {"A": (118, 5880), "B": (1058, 52_920), "AA": (6, 12), "BB": (486, 972)}
    crowd |= {"AB": (54, 108), "BA": (54, 108)}
    for seen, (buyers, people) in crowd.items():
        for hour, variant in enumerate(seen):
            api.send(
                *(exposure(f"{seen}{n}", variant, time=at(f"0{hour}:00")) for n in range(people))
            )
        api.send(*(conversion(f"{seen}{n}") for n in range(buyers)))
    results = api.look()
    assert rates(results) == {"A": (178, 6000), "B": (1598, 54_000)}
    assert (results["verdict"], units_check(results)["status"]) == ("collecting", "warning")


def test_where_nothing_says_which_variant_was_first_the_order_of_events_does_not(api):
    for key, order in (("sorted", "AB"), ("reversed", "BA")):
        api.create(key)
        api.send(*(exposure(n, variant, key) for variant in order for n in range(200)))
    found = rates(api.look("sorted"))
    assert found == rates(api.look("reversed"))
    assert found["A"][1] == 200 - found["B"][1] == pytest.approx(100, abs=20)


def test_a_declared_kind_of_data_is_not_decided_by_a_stray_assignment(api):
    api.create(data_kind="counts")
    assert api.http.post("/api/v1/assign", json={"experiment": "checkout", "unit": "u"}).is_success
    api.send(counts("A", 5, 100))
    assert rates(api.look()) == {"A": (5, 100), "B": (0, 0)}
    refused = api.http.patch("/api/v1/experiments/checkout", json={"data_kind": "units"})
    assert (refused.status_code, "already holds counts" in refused.text) == (409, True)


def test_counts_append_to_the_beta_state_in_sql(api, database):
    api.create()
    api.send(counts("A", 7, 10))
    assert api.look()["metrics"][0]["variants"][0]["mean"] == pytest.approx(8 / 12)
    api.send(counts("A", 5, 10))
    counter.catch_up(database)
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


def test_voiding_a_first_exposure_makes_the_next_the_first(api):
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
    assert "one id" in units_check(results)["next_step"]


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


def test_an_id_that_many_visitors_share_is_named_until_its_links_are_voided(api):
    api.create()
    api.send(*(exposure(f"anon{n}", "AB"[n % 2]) for n in range(1000)))
    links = api.send(*(alias(f"anon{n}", "nobody-1") for n in range(600)))
    check = units_check(api.look())
    assert check["status"] == "warning"
    assert "600 visitors are linked to the id 'nobody-1'" in check["message"]
    api.void(links)
    assert (units_check(api.look())["status"], rates(api.results())["A"]) == ("ok", (0, 500))


@pytest.mark.only("sqlite")
def test_a_missing_id_makes_no_one_person_of_many(api):
    for link in (alias("anon", "undefined"), alias("null", "u"), alias("anon", "Guest")):
        assert "missing id" in api.http.post("/api/v1/events", json=link).json()["detail"]
