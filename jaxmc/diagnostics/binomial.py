"""Exact (Clopper-Pearson) one-sided confidence limits for a proportion."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainccinv


def upper_limit(successes: ArrayLike, trials: int, alpha: float) -> np.ndarray:
    """A number that is below the true proportion with probability at most `alpha`."""
    k = np.asarray(successes, float)
    return np.where(k < trials, betainccinv(k + 1, np.maximum(trials - k, 1), alpha), 1.0)


def lower_limit(successes: ArrayLike, trials: int, alpha: float) -> np.ndarray:
    """A number that is above the true proportion with probability at most `alpha`."""
    return 1 - upper_limit(trials - np.asarray(successes), trials, alpha)


def trials_needed(limit: float, alpha: float) -> float:
    """The fewest trials for which the upper limit can be as low as `limit`."""
    trials = math.log(alpha) / math.log1p(-limit)
    return math.ceil(trials) if trials < 2**53 else trials
