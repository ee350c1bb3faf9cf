"""Rank normalisation: each of S draws becomes Phi^-1((rank - 3/8) / (S + 1/4))."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

_MOST_CACHED = 2**20  # draws; a larger table isn't worth the memory that it would hold on to


def normal_scores(x: np.ndarray) -> Iterator[np.ndarray]:
    """The scores of float64 draws, then those of |x - median| unless these are all equal.

    Tied draws share their average rank.
    """
    least = x.min()
    if _is_whole(x[0, :16]) and x.max() < least + x.size // 8 and _is_whole(x):
        return _by_counting((x - least).astype(np.intp))
    return _by_sorting(x)


def _is_whole(x: np.ndarray) -> bool:
    return bool((x == np.rint(x)).all())


def _by_counting(x: np.ndarray) -> Iterator[np.ndarray]:
    """For whole numbers from 0 up, such as shifted spins, which need no sorting."""

    def table(counts: np.ndarray) -> np.ndarray:
        return _score(counts.cumsum() - (counts - 1) / 2, x.size)

    counts = np.bincount(x.ravel())
    yield table(counts).take(x)

    twice_median = counts.cumsum().searchsorted([(x.size - 1) // 2, x.size // 2], "right").sum()
    folded = abs(2 * np.arange(len(counts)) - twice_median)
    folded_counts = np.bincount(folded, counts)
    if folded_counts.max() < x.size:
        yield table(folded_counts)[folded].take(x)


def _by_sorting(x: np.ndarray) -> Iterator[np.ndarray]:
    size = x.size
    untied = (_cached_untied if size <= _MOST_CACHED else _untied)(size)
    order, values = _sort(x.ravel())
    yield _scores(order, values, untied).reshape(x.shape)

    values -= values[(size - 1) // 2] / 2 + values[size // 2] / 2
    np.abs(values, out=values)
    order, values = _finish_sorting(order, values)
    if values[0] < values[-1]:
        yield _scores(order, values, untied).reshape(x.shape)


def _sort(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`argsort(x)` and the sorted values, for a float64 vector.

    NumPy sorts integers five times faster than it argsorts. A float's bits, with all but the sign
    flipped if it is negative, order as the float does. Its index replaces the lowest of them,
    which leaves out of order only values that agree in all the others.
    """
    index_bits = (1 << (x.size - 1).bit_length()) - 1
    keys = x.view(np.int64) >> 63
    keys &= 2**63 - 1
    keys ^= x.view(np.int64)
    keys &= ~index_bits
    keys |= np.arange(x.size)
    keys.sort()
    keys &= index_bits
    return _finish_sorting(keys, x.take(keys))


def _finish_sorting(order: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stable sort merges runs, so a few long ones, rising or falling, take linear time."""
    if not (values[1:] < values[:-1]).any():
        return order, values
    moves = values.argsort(kind="stable")
    return order.take(moves), values.take(moves)


def _scores(order: np.ndarray, values: np.ndarray, untied: np.ndarray) -> np.ndarray:
    as_previous = np.zeros(values.size + 1, bool)
    np.equal(values[1:], values[:-1], out=as_previous[1:-1])
    first, last = np.flatnonzero(as_previous[1:] != as_previous[:-1]).reshape(-1, 2).T
    in_order = untied
    if first.size:
        in_order = untied.copy()
        shared = _score((first + last) / 2 + 1, values.size)
        in_order[as_previous[1:] | as_previous[:-1]] = shared.repeat(last - first + 1)
    scores = np.empty_like(values)
    scores[order] = in_order
    return scores


def _score(rank: np.ndarray, size: int) -> np.ndarray:
    from scipy.special import ndtri

    return ndtri((rank - 3 / 8) / (size + 1 / 4))


def _untied(size: int) -> np.ndarray:
    lower = _score(np.arange(1.0, (size + 1) // 2 + 1), size)
    return np.concatenate([lower, -lower[: size // 2][::-1]])


_cached_untied = lru_cache(maxsize=4)(_untied)
