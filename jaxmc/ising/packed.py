"""The packed state: one bit per spin, 32 chains to a word."""

import dataclasses
from collections.abc import Callable
from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.trees import pytree, static
from jaxmc.core.xla import materialize, transposed
from jaxmc.ising.bits import WORD, count_bits, mask_of, to_word
from jaxmc.ising.layout import Layout

_FEWEST_LANES = 8
_TOO_FEW_TO_SHARE = range(2048, 12_000)  # words; below this, XLA keeps to one thread by itself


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

        def by_word() -> Array:
            up = jnp.pad(spins > 0, ((0, -chains % WORD), (0, 0)))
            return to_word(up.reshape(-1, WORD, sites), 1)

        words = materialize(by_word)
        by_site = words[:, :, None] if len(words) < _FEWEST_LANES else transposed(words[None])
        rows = jnp.split(layout.site_of_row, layout.part_sizes[:-1])
        return cls(tuple(by_site[:, members] for members in rows), chains)

    def unpack(self, layout: Layout) -> Array:
        """To int8 spins shaped (chain, site)."""
        by_site = materialize(lambda: jnp.concatenate(self.parts, axis=1)[:, layout.row_of_site])
        words = transposed(by_site).reshape(-1, 1, by_site.shape[1])
        places = np.arange(min(self.chains, WORD), dtype=np.uint32)[None, :, None]
        spins = 2 * ((words >> places) & 1).astype(np.int8) - 1
        return spins.reshape(-1, words.shape[2])[: self.chains]

    def count(self, *sources: Callable[[], Array]) -> Array:
        """Per chain, the set bits in the sources that `count_bits` takes."""
        words = sum(part.size for part in self.parts)
        quick = words in _TOO_FEW_TO_SHARE and self.parts[0].shape[2] >= _FEWEST_LANES
        return count_bits(*sources, one_thread=quick).ravel()[: self.chains]

    def where(self, mask: Array, other: Self) -> Self:
        """The chains that `mask` marks from this state, and the rest from the other."""
        words = to_word(jnp.pad(mask, (0, -self.chains % WORD)).reshape(-1, WORD), 1)
        words = words.reshape(len(self.parts[0]), 1, -1)
        pairs = zip(self.parts, other.parts, strict=True)
        return dataclasses.replace(self, parts=tuple(a & words | b & ~words for a, b in pairs))

    def with_part(self, part: int, words: Array) -> Self:
        return dataclasses.replace(self, parts=(*self.parts[:part], words, *self.parts[part + 1 :]))

    def facing(self, part: int) -> Array:
        """The part that holds the neighbours of a part's sites."""
        return self.parts[-1 - part]


def indices(shape: tuple[int, ...], first_row: Array | int) -> tuple[Array, Array]:
    """The word and the row of each element of an array shaped (stack, row, lane, ...)."""
    stack, row, lane = (lax.broadcasted_iota(np.uint32, shape, axis) for axis in range(3))
    return lane if shape[0] == 1 else stack, row + jnp.asarray(first_row).astype(np.uint32)
