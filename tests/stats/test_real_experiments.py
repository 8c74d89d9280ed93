import numpy as np
import pytest

from benchmarks.statistics import asos, simulation, upworthy
from benchmarks.statistics import datasets as public


@pytest.fixture(scope="module")
def sound_headline_tests(datasets):
    return public.upworthy(datasets, faulty=False)


def test_the_split_check_finds_upworthys_faulty_period(datasets, sound_headline_tests):
    assert upworthy.share_blocked(public.upworthy(datasets, faulty=True)) >= 0.5
    assert upworthy.share_blocked(sound_headline_tests) <= 0.003


def test_learnt_lifts_of_flagged_headlines_hold_up_in_fresh_traffic(sound_headline_tests):
    lifts = [upworthy.flagged_log_lifts(sound_headline_tests, seed) for seed in range(2)]
    raw, reported, later = np.concatenate(lifts).mean(axis=0)
    assert raw > 1.8 * later
    assert reported == pytest.approx(later, rel=0.15)


def test_a_learnt_prior_confirms_more_of_asos_tiny_lifts(datasets):
    series = public.asos(datasets)

    def ever_confirmed(looks, prior):
        both_ways = np.stack([looks, looks[:, ::-1]])
        return simulation.confirmed(both_ways, lift_prior=prior).any()

    by_default = sum(ever_confirmed(looks, None) for looks in series.values())
    learnt = sum(
        ever_confirmed(looks, asos.prior_without(name, series))
        for (name, _), looks in series.items()
    )
    assert learnt > by_default >= 16
