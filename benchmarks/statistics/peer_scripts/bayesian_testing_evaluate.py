"""For each case: the least seconds of bayesian-testing's `evaluate`, and each P(B is best)."""

import json
import sys
import time

from bayesian_testing.experiments import BinaryDataTest


def timed(counts, repeat):
    test = BinaryDataTest()
    for index, (successes, trials) in enumerate(counts):
        test.add_variant_data_agg(str(index), trials, successes, a_prior=1, b_prior=1)
    seconds, chances = [], []
    for seed in range(repeat):
        start = time.perf_counter()
        chances.append(test.evaluate(seed=seed)[1]["prob_being_best"])
        seconds.append(time.perf_counter() - start)
    return min(seconds), chances


question = json.load(sys.stdin)
json.dump([timed(counts, question["repeat"]) for counts in question["cases"]], sys.stdout)
