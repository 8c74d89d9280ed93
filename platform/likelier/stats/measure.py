"""Every figure of one metric, before any verdict is drawn from them."""

import math
from dataclasses import dataclass

import numpy as np

from likelier.stats.amounts import Amounts
from likelier.stats.contest import Contest, contest
from likelier.stats.evidence import Mixture
from likelier.stats.inputs import MetricCounts, ObservedMetric, Rule
from likelier.stats.rates import Rates
from likelier.stats.results import Harm, VariantResult

_LOG_MOST_EVIDENCE = math.log(1e15)  # more would say nothing more, and soon overflow


@dataclass(frozen=True, slots=True)
class Measured:
    """Variants go by their index; the control is 0."""

    metric: ObservedMetric
    model: Rates | Amounts
    trials: list[int]
    overall: Contest
    duels: dict[int, Contest]  # the control and each challenger alone
    evidence_better: dict[int, float]  # for the control: that it beats every challenger
    evidence_worse: dict[int, float]

    def has_enough(self, index: int, rival: int, rule: Rule) -> bool:
        fewest = min(self.trials[index], self.trials[rival])
        return fewest >= rule.min_trials and self.model.comparable(index, rival)

    def leads(self, index: int, rule: Rule) -> bool:
        """Whether the variant is above the threshold, on enough data that itself agrees."""
        if index:
            duel = self.duels[index]
            return _above(duel.p_best[1], duel.error, rule) and self.seen_better(index, 0, rule)
        return _above(self.overall.p_best[0], self.overall.error, rule) and all(
            self.seen_better(0, challenger, rule) for challenger in self.duels
        )

    def proven_better(self, index: int, rule: Rule, needed: float) -> bool:
        return self.evidence_better[index] >= needed and self.seen_better(index, 0, rule)

    def proven_worse(self, index: int, rule: Rule, needed: float) -> bool:
        return self.evidence_worse[index] >= needed and self.seen_better(0, index, rule)

    def harm(self, index: int, rule: Rule, needed: float) -> Harm | None:
        if not (index and self.metric.guardrail):
            return None
        if min(self.trials[0], self.trials[index]) < max(rule.min_trials, 1):
            return "in_doubt"
        if not self.metric.has_events:
            return None  # a concern says so, which unlike a doubt does not hold a winner for good
        if self.proven_worse(index, rule, needed):
            return "harmed"
        duel = self.duels[index]
        likely = self._ahead(0, index) and _above(duel.p_best[0], duel.error, rule)
        return "in_doubt" if likely else "clear"

    def variant(
        self, index: int, key: str, rule: Rule, *, flagged: bool, confirmed: bool, harm: Harm | None
    ) -> VariantResult:
        model, given, duel = self.model, self.metric.variants[index], self.duels.get(index)
        compared = model.has_data(0) and model.has_data(index)
        lift = raw = difference = None
        if duel and compared and (self.metric.has_events or not self.metric.guardrail):
            lift = raw = model.lift(index, None)
            if raw and (prior := rule.prior_for(self.metric.family)):
                lift = model.lift(index, prior)
            difference = model.difference(index)
        return VariantResult(
            key=key,
            pending=given.pending,
            junk=given.junk,
            **model.summary(index),
            p_beats_control=duel.p_best[1] if duel else None,
            mc_error=max(self.overall.error, duel.error if duel else 0),
            p_best=self.overall.p_best[index],
            expected_loss=self.overall.expected_loss[index],
            lift=lift.median if lift else None,
            lift_interval=lift.interval if lift else None,
            raw_lift=raw.median if raw else None,
            difference=difference.mean if difference else None,
            difference_interval=difference.interval() if difference else None,
            evidence=self.evidence_better[index] if compared else None,
            flagged=flagged,
            confirmed=confirmed,
            harm=harm,
        )

    def seen_better(self, index: int, rival: int, rule: Rule) -> bool:
        return self.has_enough(index, rival, rule) and self._ahead(index, rival)

    def _ahead(self, index: int, rival: int) -> bool:
        higher, lower = (index, rival) if self.metric.goal == "increase" else (rival, index)
        return self.model.exceeds(higher, lower)


def measure(metric: ObservedMetric, gains: Mixture) -> Measured:
    model = Rates(metric) if isinstance(metric, MetricCounts) else Amounts(metric)
    merits = [each if metric.goal == "increase" else each.mirrored for each in model.posteriors]
    challengers = range(1, len(merits))
    duels = {index: contest([merits[0], merits[index]]) for index in challengers}

    pairs = model.cells[[[0] * len(challengers), list(challengers)]]
    logs = np.minimum(gains.log_evidence(pairs, pairs[::-1]), _LOG_MOST_EVIDENCE)
    better, worse = np.exp(logs).tolist()
    return Measured(
        metric=metric,
        model=model,
        trials=[variant.units for variant in metric.variants],
        overall=duels[1] if len(duels) == 1 else contest(merits),
        duels=duels,
        evidence_better=dict(enumerate([min(worse), *better])),
        evidence_worse=dict(enumerate(worse, 1)),
    )


def _above(probability: float, error: float, rule: Rule) -> bool:
    return probability > rule.threshold + max(5 * error, 1e-6)
