"""Arithmetic on uint32 words that hold one bit of each of 32 chains."""

import functools
import operator
from collections.abc import Callable, Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.xla import materialize

WORD = 32


def mask_of(flags: Array) -> Array:
    """All 32 bits set where a flag is, and none elsewhere."""
    return -flags.astype(np.uint32)


def union(words: Sequence[Array]) -> Array:
    return functools.reduce(operator.or_, words)


def to_word(flags: Array, axis: int) -> Array:
    """Pack an axis of 32 flags, the first into the lowest bit."""
    places = lax.broadcasted_iota(np.uint32, flags.shape, axis)
    return (flags.astype(np.uint32) << places).sum(axis, dtype=np.uint32)


def by_count(words: Sequence[Array]) -> list[Array]:
    """Entry n has a bit set where exactly n of the words have."""
    digits: list[Array] = []  # digit i holds bit i of 32 binary counters
    for added, carry in enumerate(words, 1):
        for i, digit in enumerate(digits):
            digits[i], carry = digit ^ carry, digit & carry
        if added.bit_length() > len(digits):
            digits.append(carry)
    choices = [(~digit, digit) for digit in digits]
    return [
        functools.reduce(operator.and_, [choice[n >> i & 1] for i, choice in enumerate(choices)])
        for n in range(len(words) + 1)
    ]


def count_bits(words: Callable[[], Array]) -> Array:
    """For `words()` shaped (batch, row, lane), in how many rows each bit is set: (batch, lane, 32).

    The counters stay inside the words for as long as they can: eight 4-bit counters take up to 15
    rows, then four 8-bit counters take 16 of those sums, and only then does each bit get a word.
    Taking a function lets the first stage fuse with whatever makes the words.
    """
    nibbles = materialize(lambda: _add_rows(words()[:, :, None], 15, (4, 1), 0x11111111))
    octets = materialize(lambda: _add_rows(nibbles, 16, (2, 4), 0x0F0F0F0F))
    counts = materialize(lambda: _add_rows(octets, 16, (4, 8), 0xFF))
    return counts.sum(axis=1, dtype=np.uint32).swapaxes(1, 2).astype(np.int32)


def _add_rows(words: Array, most: int, shifts: tuple[int, int], mask: int) -> Array:
    """Spread each word's counters over several words, and add up to `most` rows into one.

    `words` is shaped (batch, row, field, lane), and `shifts` is (how many, by how many bits). The
    lowest counter of field f always belongs to bit f.
    """
    batch, rows, fields, lanes = words.shape
    # A divisor saves padding; a multiple of 4 keeps the slots of a square lattice's site together.
    divisors = [n for n in range(most // 2 + 1, most + 1) if rows % n == 0]
    run = rows if rows <= most else max(divisors, key=lambda n: (n % 4 == 0, n), default=most)
    words = jnp.pad(words, ((0, 0), (0, -rows % run), (0, 0), (0, 0)))
    words = words.reshape(batch, -1, run, 1, fields, lanes)
    shape = (batch, words.shape[1], shifts[0], fields, lanes)
    shift = lax.broadcasted_iota(np.uint32, shape, 2) * np.uint32(shifts[1])
    terms = [(words[:, :, i] >> shift) & np.uint32(mask) for i in range(run)]
    return functools.reduce(operator.add, terms).reshape(batch, -1, shifts[0] * fields, lanes)
