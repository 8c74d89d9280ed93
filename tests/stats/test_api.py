import re
import subprocess
import sys

import numpy as np
import pytest

import likelier

FINE = {"A": (50, 1000), "B": (65, 1000)}


@pytest.mark.parametrize(
    ("counts", "settings", "cause"),
    [
        ([(50, 1000), (65, 1000)], {}, "counts must map"),
        ({"A": (50, 1000)}, {}, "number of variants"),
        ({0: (1, 2), "0": (1, 2)}, {}, "two variants are named 0"),
        (FINE | {"B": 65}, {}, "counts of B must be a pair"),
        (FINE | {"B": (1001, 1000)}, {}, "B has more successes (1001) than trials (1000)"),
        *((FINE | {"B": (bad, 1000)}, {}, "successes of B") for bad in (-2, 1.5, "9", True, None)),
        *((FINE | {"B": (1, bad)}, {}, "trials of B") for bad in (1e30, np.nan, np.inf, np.True_)),
        *((FINE, {"prior": (bad, 1)}, "alpha") for bad in (0, -1, np.nan, np.inf, 10**400)),
        (FINE, {"prior": 1}, "prior must be a pair"),
        *((FINE, {"threshold": bad}, "threshold") for bad in (0.5, 1, 95, np.nan)),
        (FINE, {"min_trials": -1}, "min_trials"),
        (FINE, {"min_lift": 0}, "min_lift"),
        (FINE, {"min_lift": 1, "goal": "decrease"}, "min_lift"),
        (FINE, {"goal": "up"}, "goal"),
        (FINE, {"weights": [1]}, "each of the 2 variants"),
        (FINE, {"weights": [1, 0]}, "weight"),
        (FINE, {"lift_prior": 0.1}, "learn_prior"),
    ],
)
def test_compare_names_the_cause_of_bad_input(counts, settings, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        likelier.compare(counts, **settings)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"rate": 5}, "rate"),
        ({"rate": 0.95}, "cannot rise"),
        ({"min_lift": -0.1}, "min_lift"),
        ({"daily_units": 0}, "daily_units"),
        ({"variants": 1}, "number of variants"),
        ({"variants": 3, "weights": [1, 1]}, "each of the 3 variants"),
        ({"win_share": 1.5}, "win_share"),
        ({"min_days": np.inf}, "min_days"),
    ],
)
def test_plan_names_the_cause_of_bad_input(settings, cause):
    with pytest.raises(ValueError, match=cause):
        likelier.plan(**{"rate": 0.05, "min_lift": 0.1} | settings)


def test_numpy_numbers_and_whole_floats_are_counts_too():
    counts = {"A": np.array([50, 1000], dtype=np.int16), "B": (65.0, np.uint64(1000))}
    options = {"weights": np.array([1, 1]), "prior": np.ones(2)}
    assert likelier.compare(counts, **options) == likelier.compare(FINE, weights=[1, 1])


def test_the_package_and_its_plain_data_load_without_numpy():
    code = (
        "import sys, likelier.stats.results, likelier.stats.wording; print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
