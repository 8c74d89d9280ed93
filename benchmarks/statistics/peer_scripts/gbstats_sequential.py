"""gbstats' sequential test at each look of each series: 1 better, -1 worse, 0 undecided."""

import json
import sys

from gbstats.frequentist.tests import SequentialConfig, SequentialTwoSidedTTest
from gbstats.models.statistics import ProportionStatistic


def calls(series, config, stop_at_first):
    for control, challenger in series:
        call = 0
        if min(*control, *challenger) > 0:
            sides = [ProportionStatistic(n=s + f, sum=s) for s, f in (control, challenger)]
            low, high = SequentialTwoSidedTTest(*sides, config).confidence_interval
            call = 1 if low > 0 else -1 if high < 0 else 0
        yield call
        if call == stop_at_first:
            return


question = json.load(sys.stdin)
config = SequentialConfig(alpha=question["alpha"])
json.dump([list(calls(each, config, question["stop"])) for each in question["series"]], sys.stdout)
