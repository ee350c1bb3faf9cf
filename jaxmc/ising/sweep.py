"""One sweep: every group of sites in turn, and within a group every colour."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.noise import Noise
from jaxmc.core.xla import materialize
from jaxmc.ising.layout import Group, Layout
from jaxmc.ising.packed import Packed
from jaxmc.ising.thresholds import Thresholds
from jaxmc.ising.update import redraw

_TILE_OVERHEAD = 1024  # starting a tile costs about as much as redrawing this many words


def sweep(noise: Noise, table: Thresholds, layout: Layout, state: Packed) -> Packed:
    for group in layout.groups:
        row = layout.offset(group.part) + group.first
        if group.color_sizes == (layout.part_sizes[group.part],):
            words = redraw(noise, table, state.facing(group.part), group, row)
        else:
            words = _in_tiles(noise, table, state, group, row)
        state = state.with_part(group.part, words)
    return state


def _in_tiles(noise: Noise, table: Thresholds, state: Packed, group: Group, row: int) -> Array:
    """The group's part, with the group redrawn in tiles of one shape.

    One piece of compiled code then serves any number of colours. Noise belongs to rows, so the
    size of the tiles has no effect on the result.
    """
    stack, _, lanes = state.parts[0].shape
    size, tiles = _tiles(group.color_sizes, stack * lanes)

    def body(part: Array, tile: Array) -> tuple[Array, None]:
        start, low, high = tile
        source = state.with_part(group.part, part).facing(group.part)

        def words() -> Array:
            new = redraw(noise, table, source, group.tile(start, size), row + start)
            old = lax.dynamic_slice_in_dim(part, group.first + start, size, axis=1)
            rows = start + lax.broadcasted_iota(np.int32, new.shape, 1)
            return jnp.where((low <= rows) & (rows < high), new, old)

        return lax.dynamic_update_slice_in_dim(
            part, materialize(words), group.first + start, 1
        ), None

    return lax.scan(body, state.parts[group.part], tiles)[0]


def _tiles(color_sizes: tuple[int, ...], words: int) -> tuple[int, np.ndarray]:
    """The cheapest tile size; and for each tile its first row and the range that it may change."""
    sizes = np.array(color_sizes)
    candidates = np.unique(-(-sizes[:, None] // np.arange(1, 9)))
    counts = (-(-sizes // candidates[:, None])).sum(axis=1)
    size = int(candidates[np.argmin(counts * (candidates * words + _TILE_OVERHEAD))])
    ends = np.cumsum(sizes)
    tiles = [
        (min(low, ends[-1] - size), low, end)
        for first, end in zip(ends - sizes, ends, strict=True)
        for low in range(first, end, size)
    ]
    return size, np.array(tiles, np.int32)
