"""One variant's rate: its Beta posterior."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from likelier.stats.results import Interval

Floats = NDArray[np.floating[Any]]

TAIL = 0.025  # intervals are 95%
Z_TAIL = float(special.ndtri(1 - TAIL))
# Gauss-Hermite quadrature: an average over a standard normal is a weighted sum at these nodes.
NORMAL_NODES, NORMAL_WEIGHTS = np.polynomial.hermite_e.hermegauss(20)
NORMAL_WEIGHTS /= NORMAL_WEIGHTS.sum()
_NEARLY_NORMAL = 1000  # from here on the expansion is exact to a millionth of the width


class Beta(NamedTuple):
    alpha: float
    beta: float

    @property
    def mean(self) -> float:
        return self.alpha / (self.alpha + self.beta)

    @property
    def mode(self) -> float | None:
        """None where the density is flat, or peaks at both ends."""
        if self.alpha > 1 and self.beta > 1:
            return (self.alpha - 1) / (self.alpha + self.beta - 2)
        if self.alpha == self.beta or max(self) < 1:
            return None
        return 0.0 if self.alpha < self.beta else 1.0

    @property
    def mirrored(self) -> "Beta":
        """The rate of failure."""
        return Beta(self.beta, self.alpha)

    def interval(self) -> Interval:
        low, high = self.quantiles([-Z_TAIL, Z_TAIL])
        return low, high

    def quantiles(self, scores: Sequence[float]) -> list[float]:
        """The rates that stand where these scores do in a standard normal."""
        alpha, beta = self
        if min(self) < _NEARLY_NORMAL:
            rates: list[float] = special.betaincinv(alpha, beta, special.ndtr(scores)).tolist()
            return rates
        # On large counts SciPy's inverse is slow, and in the end fails.
        logits = cornish_fisher(
            scores,
            math.log((alpha - 0.5) / (beta - 0.5)),
            1 / (alpha - 0.5) + 1 / (beta - 0.5),
            beta**-2 - alpha**-2,
            2 * (alpha**-3 + beta**-3),
        )
        return [1 / (1 + math.exp(-logit)) for logit in logits]

    def log_density(self, logits: Floats) -> Floats:
        """Of the rate's logit, relative to its peak. Written so that large counts do not cancel."""
        few, many = sorted(self)
        offsets = (logits if few == self.alpha else -logits) - math.log(few / many)
        near = np.minimum(offsets, 500)  # beyond this the logarithm below is a straight line
        growth = np.log1p(few / (few + many) * np.expm1(near)) + (offsets - near)
        return np.asarray(few * offsets - (few + many) * growth)


def cornish_fisher(
    scores: Sequence[float], mean: float, variance: float, third: float, fourth: float
) -> list[float]:
    """Quantiles of a nearly normal quantity, from its first four cumulants."""
    skew, kurtosis = third / math.sqrt(variance**3), fourth / variance**2

    def quantile(z: float) -> float:
        bend = skew * (z**2 - 1) / 6 + kurtosis * (z**3 - 3 * z) / 24
        return mean + math.sqrt(variance) * (z + bend - skew**2 * (2 * z**3 - 5 * z) / 36)

    return [quantile(score) for score in scores]


def density(alpha: float, beta: float, points: int = 120) -> tuple[list[float], list[float]]:
    """Rates, and the posterior density at each, over all but the far tails: a curve to draw."""
    posterior = Beta(alpha, beta)
    low, high = posterior.interval()
    margin = max((high - low) / 2, 1e-12)
    edges = np.linspace(max(low - margin, 0), min(high + margin, 1), points + 1)
    rates = np.clip((edges[1:] + edges[:-1]) / 2, 1e-300, 1 - 1e-16)  # it may be infinite at 0, 1
    peak = posterior.mean
    log_peak = alpha * math.log(peak) + beta * math.log(posterior.mirrored.mean)
    log_peak -= float(special.betaln(alpha, beta))
    heights = np.exp(posterior.log_density(special.logit(rates)) + log_peak) / (rates * (1 - rates))
    return rates.tolist(), heights.tolist()
