import msgspec
import numpy as np
import pytest

from benchmarks.statistics import peeking, simulation
from likelier.stats.inputs import Rule
from likelier.stats.results import Peeks
from likelier.stats.rule import decide


def after(*looks):
    """The last of several looks, with the state stored as JSON in between."""
    peeks = Peeks()
    for cells in looks:
        result, peeks = decide(simulation.observed(np.array(cells)), Rule(weights=[1, 1]), peeks)
        peeks = msgspec.json.decode(msgspec.json.encode(peeks), type=Peeks)
    return result.peeking


def tie(thousands):
    return [(50 * thousands, 950 * thousands)] * 2


@pytest.mark.parametrize(("looks", "chance"), [(1, 0.10), (14, 0.38), (336, 0.69)])
def test_evenly_spaced_looks(looks, chance):
    found = after(*map(tie, range(1, looks + 1)))
    assert (found.looks, found.false_flag_chance) == (looks, pytest.approx(chance, abs=0.005))
    assert "Peeking is safe only under the model's assumptions" in found.warning


@pytest.mark.parametrize("weights", [(1, 1), (1,) * 3, (1,) * 10, (8, 1, 1)])
@pytest.mark.parametrize("schedule", ["1 look", "14 even", "12 doubling", "60 uneven"])
def test_the_chance_agrees_with_simulation(weights, schedule):
    reported, simulated = peeking.compared(weights, peeking.SCHEDULES[schedule], batches=4)
    assert reported == pytest.approx(simulated, abs=0.03)


def test_the_chance_is_how_often_the_rule_itself_flags_a_tie():
    paths = simulation.simulate([0.05, 0.05], 4000 * np.arange(1, 5), 600)
    flagged = [
        any(decide(simulation.observed(cells), Rule())[0].leader for cells in path)
        for path in paths
    ]
    assert after(*paths[0]).false_flag_chance == pytest.approx(np.mean(flagged), abs=0.05)


def test_unchanged_counts_are_not_another_look():
    assert after(tie(1), tie(2), tie(2), tie(2)) == after(tie(1), tie(2))


def test_looks_that_could_not_flag_add_no_chance():
    too_few, one_side_only = [(5, 45)] * 2, [(50, 950), (0, 0)]
    assert after(too_few).false_flag_chance == 0
    found = after(too_few, one_side_only, tie(1))
    assert (found.looks, found.false_flag_chance) == (3, 0.1)


def test_counts_that_shrink_never_lower_the_chance():
    before = after(tie(1), tie(1000)).false_flag_chance
    assert before <= after(tie(1), tie(1000), tie(0), tie(2)).false_flag_chance < 0.3
