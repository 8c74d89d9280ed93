"""Which rate is the highest? Monte Carlo estimates, with their standard error.

Plain draws are too noisy for a threshold. These are a randomly shifted lattice on the logit scale,
dense around the narrowest posterior and thinning out away from it, importance weighted for each
variant. Independent shifts give the standard error, and the draws double until it is negligible.
"""

import math
import random
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from likelier.stats.posterior import Beta, Floats

_SHIFTS = 4
_DRAWS = (64, 128, 256, 512, 1024)
_GOOD_ENOUGH = 1e-8
_LEAST_ERROR = 1e-10  # rounding and the tails left out, which the shifts cannot show
_TAIL_DEPTH = 26  # draws reach to where a density is e^-26 of its peak


class Contest(NamedTuple):
    p_best: list[float]
    error: float  # the largest standard error among them
    expected_loss: list[float]


def contest(posteriors: Sequence[Beta]) -> Contest:
    """The same posteriors always give the same answer: they seed the draws."""
    reaches = [_reach(posterior) for posterior in posteriors]
    floor = max(low for low, _ in reaches)
    in_reach = [index for index, (_, high) in enumerate(reaches) if high > floor]
    rivals = [posteriors[index] for index in in_reach]
    span = min(reaches[index][0] for index in in_reach), max(high for _, high in reaches)
    chances, error, best_rate = [1.0], 0.0, rivals[0].mean
    if len(rivals) > 1:
        generator = random.Random(hash(tuple(rivals)))
        for draws in _DRAWS:
            shifts = np.array([[generator.random()] for _ in range(_SHIFTS)])
            chances, error, best_rate = _estimate(rivals, span, shifts, draws)
            if error < _GOOD_ENOUGH:
                break
    p_best = dict(zip(in_reach, chances, strict=True))
    return Contest(
        [min(max(p_best.get(index, 0.0), 0.0), 1.0) for index in range(len(posteriors))],
        max(error, _LEAST_ERROR),
        [max(best_rate - posterior.mean, 0.0) for posterior in posteriors],
    )


def _estimate(
    rivals: Sequence[Beta], span: tuple[float, float], shifts: Floats, draws: int
) -> tuple[list[float], float, float]:
    """Each rival's chance to be highest, its standard error, and the expected highest rate."""
    narrowest = min(rivals, key=_width)
    centre = math.log((narrowest.alpha + 1) / (narrowest.beta + 1))
    scale = 4 * _width(narrowest)
    start, stop = (math.asinh((end - centre) / scale) for end in span)
    lattice = start + (stop - start) / draws * (np.arange(draws) + shifts)
    logits = centre + scale * np.sinh(lattice)

    # Axes: rival, shift, draw.
    weights = np.exp([rival.log_density(logits) for rival in rivals]) * np.cosh(lattice)
    weights /= weights.sum(axis=2, keepdims=True) + 1e-300
    below = weights @ _is_below(draws)
    wins = weights * _product_of_the_others(below)

    by_shift = wins.sum(axis=2)
    by_shift /= by_shift.sum(axis=0) + 1e-300
    chances = by_shift.sum(axis=1, keepdims=True) / _SHIFTS
    squares = ((by_shift - chances) ** 2).sum(axis=1).max()
    best_rate = (wins * special.expit(logits)).sum() / wins.sum()
    return chances[:, 0].tolist(), math.sqrt(squares / _SHIFTS / (_SHIFTS - 1)), float(best_rate)


def _product_of_the_others(rows: Floats) -> Floats:
    if len(rows) == 2:
        return rows[::-1]
    others = np.ones_like(rows)
    others[1:] *= np.cumprod(rows[:-1], axis=0)
    others[:-1] *= np.cumprod(rows[:0:-1], axis=0)[::-1]
    return others


@cache
def _is_below(draws: int) -> Floats:
    """Turns weighted draws into their distribution function at each draw.

    A plain running sum would be off by the square of the lattice's step. Integrating the sinc
    interpolant instead is exact for a density that the lattice resolves.
    """
    steps = np.arange(draws)
    sine_integral, _ = special.sici(np.pi * np.arange(-draws, draws))
    return np.asarray(0.5 + sine_integral[draws + steps - steps[:, None]] / np.pi)


def _width(posterior: Beta) -> float:
    """The size of the density's sharpest feature, on the logit scale."""
    return math.sqrt(1 / (posterior.alpha + 1) + 1 / (posterior.beta + 1))


def _reach(posterior: Beta) -> tuple[float, float]:
    """Logits outside which there is no mass: a normal body, plus exponential tails."""
    alpha, beta = posterior
    peak, body = math.log(alpha / beta), math.sqrt(2 * _TAIL_DEPTH * (1 / alpha + 1 / beta))
    return peak - body - _TAIL_DEPTH / alpha, peak + body + _TAIL_DEPTH / beta
