import pytest
from sqlalchemy import delete, update

from likelier.counting import recount
from likelier.store.tables.counts import beta_states, progress, timed_counts, unit_facts
from tests.support.api import alias, conversion, exposure, rates

DAMAGE = {
    "state": update(beta_states).values(successes=beta_states.c.successes + 1),
    "day": delete(timed_counts),
    "exclusion": update(progress).values(conflicted=3),
    "lost fact": delete(unit_facts).where(unit_facts.c.unit == "anon"),
    "wrong fact": update(unit_facts).where(unit_facts.c.name == "B").values(name="A"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_verify_finds_damage_and_repairs_it(api, database, cli, damage):
    api.create()
    api.send(exposure("anon", "B"), alias("anon", "u"), conversion("u"), exposure("v", "A"))
    assert cli("verify").exit_code == 0
    with database.write() as connection:
        connection.execute(DAMAGE[damage])
    failed = cli("verify")
    assert failed.exit_code == 1
    assert "the log" in failed.stdout
    assert cli("verify", "--repair").exit_code == 0
    assert rates(api.look()) == {"A": (0, 1), "B": (1, 1)}


def test_events_that_arrive_during_a_recount_count_once(api, cli, monkeypatch):
    api.create()
    api.send(exposure("u", "A"), exposure("v", "A"), conversion("u", "click"))
    api.edit(metrics=[{"key": "conversion"}, {"key": "click"}])
    miscount = recount.miscount

    def interrupted(connection, experiment):
        api.send(conversion("v", "click"), exposure("w", "B"))
        return miscount(connection, experiment)

    monkeypatch.setattr(recount, "miscount", interrupted)
    assert rates(api.look(), metric=1) == {"A": (2, 2), "B": (0, 1)}
    monkeypatch.undo()
    assert cli("verify").exit_code == 0
