"""P(B > A) by other means than Likelier's: SciPy's adaptive quadrature and incomplete beta."""

import math

import numpy as np
from scipy import integrate, special, stats


def p_beats(a, b):
    """For Beta states a and b. It integrates over the quantiles of the narrower one."""
    if a[0] + b[0] > a[1] + b[1]:  # rates near 1 are better told apart as rates of failure
        return 1 - p_beats(a[::-1], b[::-1])
    if stats.beta.var(*b) < stats.beta.var(*a):
        return 1 - p_beats(b, a)

    def integrand(score):
        rate = special.betaincinv(*a, special.ndtr(score))
        return special.betaincc(*b, rate) * math.exp(-(score**2) / 2) / math.sqrt(math.tau)

    return integrate.quad(integrand, -6.5, 6.5, epsabs=1e-9, epsrel=0, limit=200)[0]


def random_cases(count, seed=0):
    """Pairs of (successes, trials), from 0 to 10^9 trials a side, mostly close contests."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        trials = (10 ** random.uniform(-0.3, 9, 2)).astype(int)
        if random.random() < 0.5:
            trials[1] = trials[0]
        rate = special.expit(random.uniform(-12, 8))
        yield list(zip(random.binomial(trials, rate).tolist(), trials.tolist(), strict=True))
