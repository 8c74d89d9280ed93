"""What past experiments say about the next one: empirical Bayes on the log lift."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from likelier.stats import arguments
from likelier.stats.checks import split_check
from likelier.stats.evidence import log_gain
from likelier.stats.inputs import MIN_HISTORY, Counts, Family, Goal, LiftPrior
from likelier.stats.lift import log_lift_of_means, measured_log_lift
from likelier.stats.posterior import Beta, Floats, Normal

History = Iterable[arguments.VariantCounts | arguments.VariantMeans]
Splits = Sequence[Sequence[float] | None]

_SCALES = 2.0 ** np.arange(-11, 1)  # from lifts of 0.05% to a near tripling
_FEWEST_SUCCESSES = 10  # in a comparison; with fewer its log lift is far from normal
_FEWEST_ERRORS = 3  # that an amount's mean is above zero, for the same reason
_ROUNDS = 200


class _PastLifts(NamedTuple):
    """Columns with a row for each comparison of a challenger with its control."""

    measured: Floats
    noise: Floats
    influence: Floats  # the comparisons of one experiment share one vote
    experiment: Floats


def learn_prior(
    history: History, *, weights: Splits | None = None, family: Family = "rate"
) -> LiftPrior:
    """Fit the spread of true lifts to finished experiments, each given as for `compare`.

    `weights` holds each experiment's declared split, or None; one that its split blocks is left
    out. Raises ValueError unless MIN_HISTORY experiments have enough data to learn from.

    Amounts are learnt apart: with `family="amount"`, each variant is a (mean, standard error).
    """
    past = _past_lifts(history, weights, family)
    shares = _fit_mixture(past, np.zeros_like(_SCALES), _SCALES)
    return LiftPrior(
        tuple(_SCALES.tolist()), tuple(shares.tolist()), len(set(past.experiment)), family
    )


def win_share(
    history: History,
    *,
    weights: Splits | None = None,
    goals: Sequence[Goal] | None = None,
    min_lift: float = 0.01,
    family: Family = "rate",
) -> float:
    """The share of past challengers that truly gained `min_lift` or more, luck taken out."""
    past = _past_lifts(history, weights, family)
    if goals is not None:
        signs = np.array([1 if arguments.goal(goal) == "increase" else -1 for goal in goals])
        past = past._replace(measured=past.measured * signs[past.experiment.astype(int)])
    # Unlike the prior this mixture is not symmetric: a team's ideas may mostly lose.
    centres = np.concatenate([-_SCALES, _SCALES])
    spreads = np.abs(centres) / 3
    worthwhile = log_gain("increase", arguments.lift(min_lift, "increase"))
    return float(
        _fit_mixture(past, centres, spreads) @ special.ndtr((centres - worthwhile) / spreads)
    )


def _past_lifts(history: History, weights: Splits | None, family: Family) -> _PastLifts:
    if not isinstance(history, Iterable):
        raise ValueError("history must be a list with the counts of each experiment")
    if arguments.choice("family", family, Family) == "rate":
        experiments = list(_lifts_of_rates(list(history), weights))
        enough = f"at least {_FEWEST_SUCCESSES} successes each"
    elif weights is None:
        experiments = list(map(_lifts_of_amounts, history))
        enough = f"means at least {_FEWEST_ERRORS} standard errors above zero"
    else:
        raise ValueError("weights cannot be held against means: leave blocked experiments out")
    if (usable := sum(map(bool, experiments))) < MIN_HISTORY:
        raise ValueError(
            f"too little history: it takes {MIN_HISTORY} unblocked experiments with {enough}, "
            f"not {usable}"
        )
    rows = [(*lift, 1 / len(lifts), i) for i, lifts in enumerate(experiments) for lift in lifts]
    return _PastLifts(*np.array(rows).T)


def _lifts_of_rates(
    history: Sequence[Any], weights: Splits | None
) -> Iterator[list[tuple[float, float]]]:
    if weights is not None and len(weights) != len(history):
        raise ValueError("weights must give a split, or None, for each experiment")
    for index, experiment in enumerate(history):
        counts = list(arguments.variant_counts(experiment).values())
        split = None if weights is None else arguments.weights(weights[index], len(counts))
        if split and split_check([each.units for each in counts], split).status == "failed":
            yield []
        else:
            yield [lift for other in counts[1:] if (lift := _log_lift(counts[0], other))]


def _lifts_of_amounts(experiment: arguments.VariantMeans) -> list[tuple[float, float]]:
    control, *others = (Normal(*pair) for pair in arguments.variant_means(experiment))
    return [
        log_lift_of_means(control, other)
        for other in others
        if all(side.mean > _FEWEST_ERRORS * side.width for side in (control, other))
    ]


def _log_lift(control: Counts, other: Counts) -> tuple[float, float] | None:
    """A measured log lift and its variance, if the counts are enough to give one."""
    sides = [Beta(1 + each.successes, 1 + each.failures) for each in (control, other)]
    empty = Beta(1, 1) in sides
    enough = control.successes + other.successes >= _FEWEST_SUCCESSES
    return measured_log_lift(*sides) if enough and not empty else None


def _fit_mixture(past: _PastLifts, centres: Floats, spreads: Floats) -> Floats:
    """The shares of normal components that explain the lifts best, by EM.

    One made-up experiment is spread over all components, so that none is ever ruled out.
    """
    variances = past.noise[:, None] + spreads**2
    fits = -(np.log(variances) + (past.measured[:, None] - centres) ** 2 / variances) / 2
    likelihoods = np.exp(fits - fits.max(axis=1, keepdims=True))
    shares = np.full(len(spreads), 1 / len(spreads))
    for _ in range(_ROUNDS):
        shares = shares * (past.influence / (likelihoods @ shares) @ likelihoods) + 1 / len(shares)
        shares /= shares.sum()
    return shares
