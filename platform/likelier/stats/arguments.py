"""Checks on what callers of the Python API pass in. Each ValueError names its cause."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, TypeVar, get_args

from likelier.stats.inputs import Counts, Family, Goal, LiftPrior, Rule

# Each variant's (successes, trials), control first.
VariantCounts = Mapping[Any, tuple[int, int]]
# For an amount, each variant's (mean, standard error).
VariantMeans = Mapping[Any, tuple[float, float]]
_Choice = TypeVar("_Choice")

MOST_VARIANTS = 100
MOST_TRIALS = 10**15
PRIOR_RANGE = (1e-6, 1e12)
MOST_LIFT = 1000


def number(name: str, value: object, above: float, below: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not above < value < below:  # type: ignore[operator]
        upper = f" and below {below:g}" if below < math.inf else ""
        raise ValueError(f"{name} must be a number above {above:g}{upper}, not {value!r}")
    return float(value)


def whole(name: str, value: Any, least: int = 0, most: int = MOST_TRIALS) -> int:
    numeric: bool = isinstance(value, Real) and not isinstance(value, bool)
    if not numeric or not least <= value <= most or value != int(value):
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return int(value)


def variant_counts(counts: VariantCounts) -> dict[str, Counts]:
    if not isinstance(counts, Mapping):
        raise ValueError("counts must map each variant to its (successes, trials), control first")
    whole("the number of variants", len(counts), 2, MOST_VARIANTS)
    checked = {}
    for key, entry in counts.items():
        successes, trials = _pair(f"the counts of {key}", entry, "(successes, trials)")
        successes = whole(f"the successes of {key}", successes)
        trials = whole(f"the trials of {key}", trials)
        if successes > trials:
            raise ValueError(f"{key} has more successes ({successes}) than trials ({trials})")
        if str(key) in checked:
            raise ValueError(f"two variants are named {key}")
        checked[str(key)] = Counts(successes, trials - successes)
    return checked


def variant_means(means: VariantMeans) -> list[tuple[float, float]]:
    if not isinstance(means, Mapping):
        raise ValueError("an experiment must map each variant to its (mean, standard error)")
    whole("the number of variants", len(means), 2, MOST_VARIANTS)
    pairs = {key: _pair(str(key), entry, "(mean, standard error)") for key, entry in means.items()}
    return [
        (number(f"the mean of {key}", mean, -math.inf), number(f"the error of {key}", error, 0))
        for key, (mean, error) in pairs.items()
    ]


def beta_prior(prior: object) -> tuple[float, float]:
    alpha, beta = _pair("prior", prior, "(alpha, beta)")
    alpha = number("the prior's alpha", alpha, *PRIOR_RANGE)
    return alpha, number("the prior's beta", beta, *PRIOR_RANGE)


def choice(name: str, value: _Choice, literal: object) -> _Choice:
    *others, last = allowed = get_args(literal)
    if value not in allowed:
        raise ValueError(
            f"{name} must be {', '.join(map(repr, others))} or {last!r}, not {value!r}"
        )
    return value


def goal(value: Goal) -> Goal:
    return choice("goal", value, Goal)


def lift(value: object, towards: Goal) -> float:
    return number("min_lift", value, 0, MOST_LIFT if goal(towards) == "increase" else 1)


def weights(values: Iterable[float] | None, variants: int) -> tuple[float, ...] | None:
    if values is None:
        return None
    if not isinstance(values, Iterable) or len(values := tuple(values)) != variants:
        raise ValueError(f"weights must give one number for each of the {variants} variants")
    return tuple(number("each weight", value, 0, MOST_TRIALS) for value in values)


def rule(
    threshold: float,
    min_trials: int,
    min_lift: float | None,
    split: tuple[float, ...] | None,
    lift_prior: LiftPrior | None,
    family: Family = "rate",
) -> Rule:
    if lift_prior is not None and not isinstance(lift_prior, LiftPrior):
        raise ValueError("lift_prior must be what learn_prior returns")
    if lift_prior and lift_prior.family != family:
        raise ValueError(f"lift_prior was learnt from {lift_prior.family}s, not from {family}s")
    return Rule(
        threshold=number("threshold", threshold, 0.5, 1),
        min_trials=whole("min_trials", min_trials),
        min_lift=min_lift,
        weights=split,
        lift_prior=lift_prior,
    )


def _pair(name: str, value: Any, shape: str) -> tuple[Any, Any]:
    try:
        first, second = value
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a pair {shape}, not {value!r}") from None
    return first, second
