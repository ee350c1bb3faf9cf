"""The order in which sites are stored and swept, and their tables of neighbours.

Sites are stored as rows, sorted so that what is updated together is contiguous. A two-coloured
graph has two *parts*, an array for each colour: each is computed from the other, and nothing is
copied. Any other graph has one part, which is updated in place. Within a part, sites of similar
degree form a *group* with one rectangular table, so a few hubs don't widen everyone's rows.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.trees import pytree, static
from jaxmc.ising.bits import READS, mask_of
from jaxmc.ising.graphs import adjacency

_GROUP_DEGREES = np.array([8, *4 ** np.arange(2, 16)])  # the highest degree of each kind of group


@pytree
class Group:
    """Consecutive rows of one part, and whom they are joined to."""

    neighbours: Any  # (row, slot): rows of the other part, or of the only one
    negative: Any  # (row, slot): whether the edge has sign -1; None if none has
    degree: Any  # (row,): how many slots are in use; None if all are
    part: int = static()
    first: int = static()  # the first row, counted within the part
    color_sizes: tuple[int, ...] = static()
    mixed_parity: bool = static()  # whether some rows have an odd number of unused slots

    @property
    def rows(self) -> int:
        return self.neighbours.shape[0]

    @property
    def width(self) -> int:
        return self.neighbours.shape[1]

    def tile(self, start: Array, rows: int) -> Self:
        """The tables of `rows` rows from `start` on."""
        return jax.tree.map(lambda table: lax.dynamic_slice_in_dim(table, start, rows), self)

    def read(self, source: Array, slot: int) -> Array:
        """Words of sign_uv s_v for one slot, set where it is +1, and arbitrary where it is unused.

        They are shaped (stack, row, lane), like the part `source`.
        """
        return self._gather(source, lambda table: table[:, slot])

    def read_all(self, source: Array, against: Array | None = None) -> Array:
        """The words of every slot, as `count_bits` wants them: (stack, row, slot, copy, lane).

        Each is XORed with its own row's word in `against`, if given. Unused slots are clear.
        """
        shape = (self.rows, self.width, READS)
        words = self._gather(source, lambda table: jnp.broadcast_to(table[..., None], shape))
        if against is not None:
            words ^= against[:, self.first : self.first + self.rows, None, None]
        if self.degree is not None:
            used = np.arange(self.width, dtype=np.int32)[None] < self.degree[:, None]
            words &= mask_of(used)[None, :, :, None, None]
        return words

    def _gather(self, source: Array, pick: Callable[[Array], Array]) -> Array:
        rows = source.at[:, pick(self.neighbours)]
        words = rows.get(mode="promise_in_bounds", wrap_negative_indices=False)
        if self.negative is None:
            return words
        return words ^ mask_of(pick(self.negative))[None, ..., None]


@pytree
class Layout:
    """Rows count through the parts in turn."""

    site_of_row: Any
    row_of_site: Any
    colors: Any  # per site
    groups: tuple[Group, ...]
    part_sizes: tuple[int, ...] = static()

    def offset(self, part: int) -> int:
        return sum(self.part_sizes[:part])


def arrange(edges: np.ndarray, negative: np.ndarray, colors: np.ndarray) -> Layout:
    """Lay out a properly coloured graph, in NumPy arrays."""
    sites = len(colors)
    degree, neighbours, edge_of = adjacency(sites, edges)
    kind = np.searchsorted(_GROUP_DEGREES, degree)
    colors = _ranks(colors)
    if colors.max() == 1:
        part, turn = colors, colors * len(_GROUP_DEGREES) + kind
    else:  # groups take turns, and within a group its colours do
        colors = _ranks(kind * (colors.max() + 1) + colors)
        part, turn = np.zeros_like(colors), colors

    site_of_row = np.argsort(turn, kind="stable").astype(np.int32)
    row_of_site = np.empty_like(site_of_row)
    row_of_site[site_of_row] = np.arange(sites)
    layout = Layout(site_of_row, row_of_site, colors, (), tuple(np.bincount(part).tolist()))
    row_in_part = np.where(part, row_of_site - layout.part_sizes[0], row_of_site)
    # A last entry stands in for unused slots, even when there is no edge at all.
    targets = np.append(row_in_part[neighbours], np.int32(0))
    flips = np.append(negative[edge_of], False)
    first_entry = np.cumsum(degree) - degree

    groups = []
    changes = np.flatnonzero(np.diff((part * len(_GROUP_DEGREES) + kind)[site_of_row])) + 1
    for members in np.split(site_of_row, changes):
        used = degree[members].astype(np.int32)
        slots = np.arange(max(used.max(), 1))
        entries = np.where(slots < used[:, None], first_entry[members, None] + slots, -1)
        sizes = np.bincount(colors[members])
        group = Group(
            neighbours=targets[entries],
            negative=flips[entries] if negative.any() else None,
            degree=used if used.min() < len(slots) else None,
            part=int(part[members[0]]),
            first=int(row_in_part[members[0]]),
            color_sizes=tuple(sizes[sizes > 0].tolist()),
            mixed_parity=bool(np.any((len(slots) - used) % 2)),
        )
        groups.append(group)
    return dataclasses.replace(layout, groups=tuple(groups))


def _ranks(labels: np.ndarray) -> np.ndarray:
    """Small labels renumbered 0, 1, ... in the same order."""
    return (np.cumsum(np.bincount(labels) > 0) - 1).astype(np.int32)[labels]
