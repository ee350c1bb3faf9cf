"""Counting the pairs and triples of states that follow one another."""

from collections.abc import Iterator

import numpy as np

_CHUNK = 2**16  # keys are made and used while they are in the cache
_SMALL_TABLE = 2**16


def tally(codes: np.ndarray, n: int, length: int) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """The distinct runs of `length` states that hold no -1, in order, and how often each occurs.

    >>> (source, target), count = tally(np.array([0, 1, -1, 0, 1, 1]), 2, 2)
    >>> source.tolist(), target.tolist(), count.tolist()
    ([0, 1], [1, 1], [2, 1])
    """
    cells = (n + 1) ** length
    chunks = _keys(codes, n + 1, length)
    if cells <= max(len(codes), _SMALL_TABLE):
        table = np.zeros(cells, np.int64)
        for chunk in chunks:
            np.add.at(table, chunk, 1)
        keys = np.flatnonzero(table != 0)
        counts = table[keys]
    else:
        keys, counts = np.unique(np.concatenate(list(chunks)), return_counts=True)
    digits = np.unravel_index(keys, (n + 1,) * length)
    unbroken = np.logical_and.reduce([digit > 0 for digit in digits])
    return tuple(digit[unbroken] - 1 for digit in digits), counts[unbroken]


def _keys(codes: np.ndarray, base: int, length: int) -> Iterator[np.ndarray]:
    """Each run as a number whose digits are its codes plus one."""
    for start in range(0, max(len(codes), 1), _CHUNK):
        digits = np.add(codes[start : start + _CHUNK + length - 1], 1, dtype=np.int64)
        keys = digits
        for place in range(1, length):
            keys = keys[:-1] * base
            keys += digits[place:]
        yield keys
