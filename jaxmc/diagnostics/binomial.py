"""Exact (Clopper-Pearson) one-sided confidence limits for a proportion."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainccinv

_CAUTION = 2.0  # standard errors by which an event's showing on the training chains is marked down


def upper_limit(successes: ArrayLike, trials: int, alpha: float) -> np.ndarray:
    """A number that is below the true proportion with probability at most `alpha`."""
    k = np.asarray(successes, float)
    return np.where(k < trials, betainccinv(k + 1, np.maximum(trials - k, 1), alpha), 1.0)


def lower_limit(successes: ArrayLike, trials: int, alpha: float) -> np.ndarray:
    """A number that is above the true proportion with probability at most `alpha`."""
    return 1 - upper_limit(trials - np.asarray(successes), trials, alpha)


def doubt_about(share: np.ndarray, trials: int) -> np.ndarray:
    """How far to distrust a proportion when choosing among many."""
    smoothed = (share * trials + 1) / (trials + 2)
    return _CAUTION * np.sqrt(smoothed * (1 - smoothed) / trials)


def trials_needed(limit: float, alpha: float) -> float:
    """The fewest trials for which the upper limit can be as low as `limit`."""
    trials = math.log(alpha) / math.log1p(-limit)
    return math.ceil(trials) if trials < 2**53 else trials
