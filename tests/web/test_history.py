import math

import pytest

from likelier.experiments import past
from likelier.stats.inputs import LiftPrior
from likelier.stats.lift import middle
from likelier.web.pages import _lifts
from tests.support.history import finish

pytestmark = pytest.mark.only("sqlite")


def test_ranges_and_bands_are_those_of_the_prior(api, database):
    prior = LiftPrior((0.1,), (1.0,), 10)
    low, high = middle(prior, 0.9)
    assert (math.log1p(low), math.log1p(high)) == pytest.approx((-0.1645, 0.1645), rel=0.01)

    finish(api, [{"A": (100, 1000), "B": (successes, 1000)} for successes in (99, 101, 110, 80)])
    bands = {round(b.centre, 2): b for b in _lifts.bands(past.load(database).finished, prior)}
    measured = {centre: band.measured for centre, band in bands.items() if band.measured}
    assert measured == {-0.2: 0.25, 0: 0.5, 0.1: 0.25}
    assert bands[0].true == pytest.approx(0.1974, abs=1e-3)  # a quarter of a deviation each way
    assert sum(band.true for band in bands.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    "counts",
    [
        {"A": (0, 0), "B": (0, 0)},
        {"A": (0, 1000), "B": (20, 1000)},
        {"A": (10**9, 10**9), "B": (10**9, 10**9)},
        {"A": (1, 10**6), "B": (10**6, 10**6), "C": (0, 10**6)},
    ],
    ids=range(4),
)
def test_any_history_can_be_shown(api, counts):
    finish(api, [counts] * 10)
    assert "old-9" in api.http.get("/history").text
    assert api.http.get("/history?page=2").headers["Location"] == "/history?page=1"
    assert api.get("history")["finished"] == 10
