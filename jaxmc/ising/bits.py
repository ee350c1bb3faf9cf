"""Arithmetic on uint32 words that hold one bit of each of 32 chains."""

import functools
import operator
from collections.abc import Callable, Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.xla import materialize, materialize_on_one_thread, transposed

WORD = 32
READS = 4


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


def count_bits(*sources: Callable[[], Array], one_thread: bool = False) -> Array:
    """In how many rows each bit is set, over all sources. The result is shaped (batch, lane, 32).

    The counters stay inside the words for as long as they can. Eight 4-bit counters take up to 15
    rows, four 8-bit counters take 16 of those sums, and only then does each bit get a word.

    A source returns words shaped (batch, row, copy, lane), so that making them can fuse with the
    first stage. That stage reads each word `READS` times, and XLA won't fuse a gather that is read
    more than once: a source that gathers makes that many copies, and any other just one.
    """
    stage = materialize_on_one_thread if one_thread else materialize

    def first_stage(source: Callable[[], Array]) -> Array:
        return stage(lambda: _add_rows(source()[:, :, :, None], 15, READS, 1, 0x11111111))

    nibbles = jnp.concatenate([first_stage(source) for source in sources], axis=1)
    octets = stage(lambda: _add_rows(nibbles[:, :, None], 16, 2, 4, 0x0F0F0F0F))
    counts = stage(lambda: _add_rows(octets[:, :, None], 16, 4, 8, 0xFF))
    return transposed(counts.sum(axis=1, dtype=np.uint32)).astype(np.int32)


def _add_rows(words: Array, most: int, copies: int, shift: int, mask: int) -> Array:
    """Spread each word's counters over shifted copies of it, adding up to `most` rows into one.

    From (batch, row, copy, field, lane) to (batch, row, field, lane), with more fields. The lowest
    counter of field f always belongs to bit f.
    """
    batch, rows, *rest = words.shape
    # A divisor saves padding; a multiple of 4 keeps the slots of a square lattice's site together.
    divisors = [n for n in range(4, most + 1) if rows % n == 0]
    run = rows if rows <= most else max(divisors, key=lambda n: (n % 4 == 0, n), default=most)
    runs = jnp.pad(words, [(0, 0), (0, -rows % run)] + 3 * [(0, 0)]).reshape(batch, -1, run, *rest)
    shape = (batch, runs.shape[1], copies, *rest[1:])
    shifts = shift * lax.broadcasted_iota(np.uint32, shape, 2)
    terms = [(runs[:, :, i] >> shifts) & np.uint32(mask) for i in range(run)]
    return functools.reduce(operator.add, terms).reshape(*shape[:2], -1, shape[-1])
