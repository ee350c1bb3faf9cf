"""The packed state: one bit per spin, 32 chains to a word."""

import dataclasses
from collections.abc import Callable
from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.trees import pytree, static
from jaxmc.core.xla import materialize
from jaxmc.ising.bits import WORD, count_bits, mask_of, to_word
from jaxmc.ising.layout import Layout

_FEWEST_LANES = 8


@pytree
class Packed:
    """Spins, a set bit for +1. Chain c is bit c % 32 of word c // 32; spare bits run unobserved.

    Each part of the layout is shaped (stack, row, lane), with the words on one of the outer axes.
    They are the lanes, so that a neighbour is one contiguous read, unless they are too few to fill
    a vector. Then they are stacked, and the loop over rows is the one that is vectorised.
    """

    parts: tuple[Array, ...]
    chains: int = static()

    @classmethod
    def of(cls, layout: Layout, chains: int, words: Callable[[Array, Array], Array]) -> Self:
        """The state whose words are `words(word, row)`, given two uint32 arrays of indices."""
        count = -(-chains // WORD)
        stack, lanes = (count, 1) if count < _FEWEST_LANES else (1, count)
        parts = [
            words(*indices((stack, rows, lanes), layout.offset(part)))
            for part, rows in enumerate(layout.part_sizes)
        ]
        return cls(tuple(parts), chains)

    @classmethod
    def repeat(cls, layout: Layout, spins: Array, chains: int) -> Self:
        """Every chain at the same spins, shaped (site,)."""
        words = mask_of(spins > 0)[layout.site_of_row]
        return cls.of(layout, chains, lambda _, row: words[row])

    @classmethod
    def pack(cls, layout: Layout, spins: Array) -> Self:
        """From spins shaped (chain, site)."""
        chains, sites = spins.shape
        up = jnp.pad(spins > 0, ((0, -chains % WORD), (0, 0))).reshape(-1, WORD, sites)
        words = materialize(lambda: to_word(up, 1))
        return cls.of(layout, chains, lambda word, row: words[word, layout.site_of_row[row]])

    def unpack(self, layout: Layout) -> Array:
        """To int8 spins shaped (chain, site)."""

        def by_word() -> Array:
            words = jnp.concatenate(self.parts, axis=1)[:, layout.row_of_site]
            return words.swapaxes(1, 2).reshape(-1, 1, words.shape[1])

        words = materialize(by_word)
        places = np.arange(min(self.chains, WORD), dtype=np.uint32)[None, :, None]
        up = ((words >> places) & 1).astype(np.int8).reshape(-1, words.shape[2])
        return 2 * up[: self.chains] - 1

    def count(self, *sources: Callable[[], Array]) -> Array:
        """Per chain, the set bits in the sources that `count_bits` takes."""
        return count_bits(*sources).ravel()[: self.chains]

    def with_part(self, part: int, words: Array) -> Self:
        return dataclasses.replace(self, parts=(*self.parts[:part], words, *self.parts[part + 1 :]))

    def facing(self, part: int) -> Array:
        """The part that holds the neighbours of a part's sites."""
        return self.parts[-1 - part]


def indices(shape: tuple[int, ...], first_row: Array | int) -> tuple[Array, Array]:
    """The word and the row of each element of an array shaped (stack, row, lane, ...)."""
    stack, row, lane = (lax.broadcasted_iota(np.uint32, shape, axis) for axis in range(3))
    return lane if shape[0] == 1 else stack, row + jnp.asarray(first_row).astype(np.uint32)
