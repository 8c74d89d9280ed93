"""Every figure of one metric, before any verdict is drawn from them."""

import math
from dataclasses import dataclass

import numpy as np

from likelier.stats.contest import Contest, contest
from likelier.stats.evidence import Mixture
from likelier.stats.inputs import LiftPrior, MetricCounts, Rule
from likelier.stats.lift import learnt_lift, raw_lift
from likelier.stats.posterior import Beta, Floats
from likelier.stats.results import Harm, VariantResult

_LOG_MOST_EVIDENCE = math.log(1e15)  # more would say nothing more, and soon overflow


@dataclass(frozen=True, slots=True)
class Measured:
    """Variants go by their index; the control is 0."""

    metric: MetricCounts
    cells: Floats  # (successes, failures) of each variant
    trials: list[int]
    posteriors: list[Beta]
    overall: Contest
    duels: dict[int, Contest]  # the control and each challenger alone
    evidence_better: dict[int, float]  # for the control: that it beats every challenger
    evidence_worse: dict[int, float]

    def leads(self, index: int, rule: Rule) -> bool:
        """Whether the variant is above the threshold, on enough data that itself agrees."""
        if index:
            duel = self.duels[index]
            return _above(duel.p_best[1], duel.error, rule) and self._seen_better(index, 0, rule)
        return _above(self.overall.p_best[0], self.overall.error, rule) and all(
            self._seen_better(0, challenger, rule) for challenger in self.duels
        )

    def harm(self, index: int, rule: Rule, needed: float) -> Harm | None:
        if not (index and self.metric.guardrail):
            return None
        if min(self.trials[0], self.trials[index]) < max(rule.min_trials, 1):
            return "in_doubt"
        if not self._seen_better(0, index, rule):
            return "clear"
        if self.evidence_worse[index] >= needed:
            return "harmed"
        duel = self.duels[index]
        return "in_doubt" if _above(duel.p_best[0], duel.error, rule) else "clear"

    def variant(
        self,
        index: int,
        key: str,
        lift_prior: LiftPrior | None,
        *,
        flagged: bool,
        confirmed: bool,
        harm: Harm | None,
    ) -> VariantResult:
        counts, trials = self.metric.counts[index], self.trials[index]
        control, posterior = self.posteriors[0], self.posteriors[index]
        duel = self.duels.get(index)
        lift = raw = None
        if duel and trials and self.trials[0]:
            lift = raw = raw_lift(control, posterior)
            if raw and lift_prior:
                lift = learnt_lift(control, posterior, lift_prior)
        return VariantResult(
            key=key,
            successes=counts.successes,
            failures=counts.failures,
            pending=counts.pending,
            junk=counts.junk,
            alpha=posterior.alpha,
            beta=posterior.beta,
            mean=posterior.mean,
            map=posterior.mode,
            mle=counts.successes / trials if trials else None,
            interval=posterior.interval(),
            p_beats_control=duel.p_best[1] if duel else None,
            mc_error=max(self.overall.error, duel.error if duel else 0),
            p_best=self.overall.p_best[index],
            expected_loss=self.overall.expected_loss[index],
            lift=lift.median if lift else None,
            lift_interval=lift.interval if lift else None,
            raw_lift=raw.median if raw else None,
            evidence=self.evidence_better[index] if trials and self.trials[0] else None,
            flagged=flagged,
            confirmed=confirmed,
            harm=harm,
        )

    def _seen_better(self, index: int, rival: int, rule: Rule) -> bool:
        if min(self.trials[index], self.trials[rival]) < rule.min_trials:
            return False
        counts = self.metric.counts
        gap = counts[index].successes * self.trials[rival]
        gap -= counts[rival].successes * self.trials[index]
        return gap > 0 if self.metric.goal == "increase" else gap < 0


def measure(metric: MetricCounts, gains: Mixture) -> Measured:
    alpha, beta = metric.prior
    posteriors = [Beta(alpha + c.successes, beta + c.failures) for c in metric.counts]
    # Where less is better, the contest is over the rate of failure.
    merits = posteriors if metric.goal == "increase" else [each.mirrored for each in posteriors]
    challengers = range(1, len(posteriors))
    duels = {index: contest([merits[0], merits[index]]) for index in challengers}

    cells = np.array([counts[:2] for counts in metric.counts], dtype=float)
    pairs = cells[[[0] * len(challengers), list(challengers)]]
    logs = np.minimum(gains.log_evidence(pairs, pairs[::-1]), _LOG_MOST_EVIDENCE)
    better, worse = np.exp(logs).tolist()
    return Measured(
        metric=metric,
        cells=cells,
        trials=[counts.successes + counts.failures for counts in metric.counts],
        posteriors=posteriors,
        overall=duels[1] if len(duels) == 1 else contest(merits),
        duels=duels,
        evidence_better=dict(enumerate([min(worse), *better])),
        evidence_worse=dict(enumerate(worse, 1)),
    )


def _above(probability: float, error: float, rule: Rule) -> bool:
    return probability > rule.threshold + max(5 * error, 1e-6)
