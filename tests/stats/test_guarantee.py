"""Wrong verdicts stay under 5% however often anyone looks."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from benchmarks.statistics import error_rates, simulation
from likelier.stats.evidence import gain_mixture
from likelier.stats.inputs import LiftPrior, Rule
from likelier.stats.rule import decide


@pytest.mark.parametrize("case", error_rates.CASES, ids=str)
def test_ties_are_rarely_confirmed_and_real_gains_rarely_futile(case):
    rates = error_rates.error_rates(case, runs=3000 if len(case.weights) < 10 else 1500, looks=200)
    assert max(rates) <= 0.05
    assert max(rates) > 0.01  # or the simulation is too weak to find a fault


@pytest.mark.parametrize("scale", [0.001, 0.05, 1])
def test_the_guarantee_holds_for_any_learnt_prior(scale):
    ties = error_rates.Case(0.05).paths(0, runs=3000, looks=200)
    prior = LiftPrior((scale,), (1.0,), 10)
    assert simulation.confirmed(ties, lift_prior=prior).any(axis=1).mean() <= 0.05


@pytest.mark.parametrize("min_lift", [None, 0.2])
def test_the_simulations_judge_as_the_rule_does(min_lift):
    paths = simulation.simulate([0.05, 0.055], np.linspace(150, 60_000, 12), 25)
    rule = Rule(min_lift=min_lift)
    results = [decide(simulation.observed(cells), rule)[0] for cells in np.concatenate(paths)]
    confirmed = simulation.confirmed(paths, min_lift=min_lift).ravel()
    assert [result.variants[1].confirmed for result in results] == confirmed.tolist()
    assert 0.1 < confirmed.mean() < 0.9
    flagged = [result.variants[1].flagged for result in results]
    assert np.mean(flagged == simulation.flagged(paths).ravel()) > 0.99
    if min_lift:
        futile = simulation.futile(paths, min_lift).ravel() & ~confirmed
        assert [result.verdict == "futile" for result in results] == futile.tolist()


@pytest.mark.parametrize(
    "cells", [[(50, 950), (65, 935)], [(95, 5), (1990, 10)], [(0, 99), (4, 50)]]
)
@pytest.mark.parametrize("min_lift", [None, 0.03])
def test_the_closed_forms_agree_with_numerical_maximisation(cells, min_lift):
    (sa, fa), (sb, fb) = cells
    mixture = gain_mixture("increase", min_lift)

    def best_fit(effect):
        def misfit(scaled):
            rates = special.expit([scaled, scaled + effect])
            if min_lift:
                rates = special.expit(scaled) * np.exp([-effect, 0])
            return -stats.binom.logpmf([sa, sb], [sa + fa, sb + fb], rates).sum()

        return -optimize.minimize_scalar(misfit, bounds=(-12, 12), method="bounded").fun

    null, *fits = map(best_fit, mixture.effects)
    expected = special.logsumexp(fits + mixture.log_weights) - null
    assert mixture.log_evidence(*np.array(cells)) == pytest.approx(expected, abs=1e-4)
    assert np.exp(mixture.log_weights).sum() == pytest.approx(1)
