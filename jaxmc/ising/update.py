"""Redrawing sites that aren't neighbours of one another.

A site turns up when a uniform number is below its threshold. Thresholds grow with the pull of the
neighbours while the uniform doesn't depend on them, which is what makes the kernel monotone.
"""

import numpy as np
from jax import Array, lax

from jaxmc.core.noise import Noise
from jaxmc.core.xla import materialize
from jaxmc.ising.bits import READS, WORD, by_count, count_bits, mask_of, to_word, union
from jaxmc.ising.layout import Group
from jaxmc.ising.packed import indices
from jaxmc.ising.thresholds import HEAD_BITS, TAIL_BITS, Thresholds

WIDEST_BITWISE = 16  # bitwise code grows with the degree, and so does the time to compile it


def redraw(noise: Noise, table: Thresholds, source: Array, group: Group, row: Array | int) -> Array:
    """New words for a group's rows, the first of which is `row`, from their neighbours' part."""
    method = _bitwise if group.width <= WIDEST_BITWISE else _chainwise
    return method(noise, table, source, group, row)


def _bitwise(
    noise: Noise, table: Thresholds, source: Array, group: Group, first_row: Array | int
) -> Array:
    """All 32 chains of a word at once.

    Random word i holds bit i of the head of each chain's uniform. Only a chain whose head ties
    with its threshold's, one in 2**11, looks at the tail, and that one word is common to all 32.
    """
    word, row = indices((len(source), group.rows, source.shape[2]), first_row)
    *planes, tail = (bits for stream in range(3) for bits in noise.bits(word, row, stream))
    tail >>= WORD - TAIL_BITS
    cases = [(level + table.reach, chains) for level, chains in _by_level(source, group).items()]

    below = union([chains & mask_of(tail < table.tail[entry]) for entry, chains in cases])
    for i, random in enumerate(planes):  # from the lowest bit up, a differing bit overrules
        threshold = union([chains & table.planes[i, entry] for entry, chains in cases])
        below = (threshold & random) | (below & (threshold | random))  # the uniform's bit: ~random
    return below


def _by_level(source: Array, group: Group) -> dict[int, Array]:
    """For each value of sum(sign_uv s_v), the chains that have it, as set bits."""
    width = group.width
    words = [group.read(source, slot) for slot in range(width)]
    if group.degree is not None:
        # Unused slots are -1, +1, -1, ... from the last one back, so they add up to 0 or -1.
        degree = group.degree[None, :, None]
        for slot in range(width):
            unused = mask_of(slot >= degree)
            words[slot] = words[slot] & ~unused if (width - slot) % 2 else words[slot] | unused
    levels = {2 * n - width: chains for n, chains in enumerate(by_count(words))}
    if not group.mixed_parity:
        return levels
    odd = mask_of((width - degree) & 1)
    raised = {level + 1: chains & odd for level, chains in levels.items() if level < width}
    return {level: chains & ~odd for level, chains in levels.items()} | raised


def _chainwise(
    noise: Noise, table: Thresholds, source: Array, group: Group, first_row: Array | int
) -> Array:
    """For sites of high degree: count each chain's neighbours, and look its threshold up."""
    stack, _, lanes = source.shape
    shape = (stack, group.rows, lanes, WORD)
    ups = count_bits(lambda: group.read_all(source).reshape(-1, group.width, READS, lanes))
    degree = group.width if group.degree is None else group.degree[None, :, None, None]
    entry = materialize(lambda: 2 * ups.reshape(shape) - degree + table.reach)

    def below() -> Array:
        word, row = indices(shape, first_row)
        head, tail, *_ = noise.bits(word * WORD + lax.broadcasted_iota(np.uint32, shape, 3), row)
        head, tail = head >> WORD - HEAD_BITS, tail >> WORD - TAIL_BITS
        high, low = (x.at[entry].get(mode="promise_in_bounds") for x in (table.head, table.tail))
        return (head < high) | ((head == high) & (tail < low))

    return to_word(materialize(below), 3)
