"""Seconds for bayesian-testing's `evaluate`, at its defaults, and its chance that B is best."""

import json
import sys
import timeit

from bayesian_testing.experiments import BinaryDataTest


def timed(counts):
    test = BinaryDataTest()
    for index, (successes, trials) in enumerate(counts):
        test.add_variant_data_agg(str(index), trials, successes, a_prior=1, b_prior=1)
    seconds = min(timeit.repeat(test.evaluate, number=3, repeat=15)) / 3
    return seconds, [test.evaluate(seed=seed)[1]["prob_being_best"] for seed in range(10)]


json.dump([timed(counts) for counts in json.load(sys.stdin)], sys.stdout)
