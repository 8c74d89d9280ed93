"""The decision rule for counts that are already at hand."""

from collections.abc import Sequence

from likelier.stats import arguments
from likelier.stats.inputs import Goal, LiftPrior, MetricCounts, Observed
from likelier.stats.results import Result
from likelier.stats.rule import decide


def compare(
    counts: arguments.VariantCounts,
    *,
    prior: tuple[float, float] = (1, 1),
    threshold: float = 0.95,
    min_trials: int = 100,
    min_lift: float | None = None,
    goal: Goal = "increase",
    weights: Sequence[float] | None = None,
    lift_prior: LiftPrior | None = None,
) -> Result:
    """The verdict on each variant's (successes, trials), control first.

    >>> compare({"A": (50, 1000), "B": (65, 1000)}).verdict
    'collecting'

    Without `weights` an uneven split only warns. Bad input raises ValueError.
    """
    variants = arguments.variant_counts(counts)
    metric = MetricCounts(
        "conversion", list(variants.values()), arguments.beta_prior(prior), arguments.goal(goal)
    )
    rule = arguments.rule(
        threshold,
        min_trials,
        None if min_lift is None else arguments.lift(min_lift, goal),
        arguments.weights(weights, len(variants)),
        lift_prior,
    )
    return decide(Observed(list(variants), [metric]), rule)[0]
