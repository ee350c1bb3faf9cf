"""Long sequences of probabilities, combined by FFT without drowning their small terms."""

import math

import numpy as np
from scipy import fft

_DIRECT = 1024  # terms that are summed one by one
_REACH = 9.0  # standard deviations, beyond which a Poisson law has no weight
_SERVED = 2.0  # standard deviations on each side of its mean, for which one Poisson law serves


def interleave(u: np.ndarray, v: np.ndarray, share: float) -> np.ndarray:
    """w_n = sum over k of Binomial(k; n, share) u_k v_(n-k).

    If each step goes to one of two walks, this is the chance that both are home. With a Poisson
    number of steps their numbers are independent, so near that mean the sum is a convolution.
    """
    w, row = np.empty(len(u)), np.ones(1)
    for n in range(min(len(u), _DIRECT)):
        w[n], row = row @ (u[: n + 1] * v[n::-1]), np.convolve(row, [1 - share, share])
    first = _DIRECT
    while first < len(u):
        last = min(first + int(2 * _SERVED * math.sqrt(first)), len(u))
        mean = (first + last) / 2
        (i, a), (j, b) = _weighted(u, share * mean), _weighted(v, (1 - share) * mean)
        start, weights = _poisson(mean)
        joint = _product(a, b)[first - i - j : last - i - j]
        w[first:last] = np.maximum(joint, 0) / weights[first - start : last - start]
        first = last
    if not (u[1::2].any() or v[1::2].any()):
        w[1::2] = 0
    return w


def reciprocal(series: np.ndarray) -> np.ndarray:
    """The power series 1 / series, by Newton's doubling. The first term must be 1.

    An FFT's error is relative to its largest terms. Each product is split so that one factor has
    late terms alone, and so a tail that falls as a power keeps its digits.
    """
    known = np.ones(min(len(series), _DIRECT))
    for n in range(1, len(known)):
        known[n] = -series[n:0:-1] @ known[:n]
    while (size := len(known)) < len(series):
        half, more = size // 2, min(size, len(series) - size)
        early = _product(known[:half], series[half : size + more])[half : half + more]
        late = _product(known[half:], series[: half + more])[half : half + more]
        known = np.concatenate([known, -_product(known[:more], early + late)[:more]])
    return known


def _product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    length = len(a) + len(b) - 1
    size = fft.next_fast_len(length, real=True)
    return fft.irfft(fft.rfft(a, size) * fft.rfft(b, size), size)[:length]


def _poisson(mean: float) -> tuple[int, np.ndarray]:
    """The first count that has weight, and the weights. Ratios keep digits that lgamma loses."""
    reach = _REACH * math.sqrt(mean) + 30
    first, mode = max(int(mean - reach), 0), int(mean)
    below = np.cumprod(np.arange(mode, first, -1) / mean)[::-1]
    weights = np.concatenate([below, [1], np.cumprod(mean / np.arange(mode + 1, mean + reach))])
    return first, weights / weights.sum()


def _weighted(terms: np.ndarray, mean: float) -> tuple[int, np.ndarray]:
    first, weights = _poisson(mean)
    window = terms[first : first + len(weights)]
    weights[: len(window)] *= window
    weights[len(window) :] = 0
    return first, weights
