"""Fortuin-Kasteleyn bonds between packed spins, and floods along them."""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.noise import Noise
from jaxmc.core.xla import materialize
from jaxmc.ising.bits import RUN, WORD, mask_of, to_word, union
from jaxmc.ising.chances import Chance, coins
from jaxmc.ising.layout import Group, Layout, by_seat, rows_of
from jaxmc.ising.model import Model
from jaxmc.ising.packed import Packed

_PASSES = 8  # between two checks of whether a flood has stopped


def edge_words(
    model: Model, state: Packed, combine: Callable[[Array, Array], Array]
) -> Callable[[], Array]:
    """Words shaped (stack, edge, lane), from those of both ends, for a caller to materialize.

    A last, empty row serves the unused slots.
    """
    spins, ends = state.by_site(model.layout), jnp.pad(model.edges, ((0, 1), (0, 0)))
    real = mask_of(lax.iota(np.int32, len(ends)) < len(model.edges))[None, :, None]
    return lambda: combine(rows_of(spins, ends[:, 0]), rows_of(spins, ends[:, 1])) & real


def draw_bonds(noise: Noise, model: Model, beta: Array, state: Packed) -> Array:
    """As `edge_words`. Only an edge whose spins agree with its sign can have a bond."""
    weights = jnp.pad(by_seat(model.weights, model.replicas), ((0, 1), (0, 0), (0, 0)))
    sizes = abs(weights) if model.signs is None else abs(model.coupling).reshape(1, 1, 1)
    positive = materialize(lambda: _words(weights > 0))

    def bond(u: Array, v: Array) -> Array:
        return (u ^ v ^ positive) & coins(noise, u.shape, _holding(beta, sizes))

    return materialize(edge_words(model, state, bond))


def draw_anchors(noise: Noise, model: Model, beta: Array, state: Packed) -> Packed:
    """The sites whose cluster can't flip: those that are clamped, or bonded to their field."""
    rows, spins = model.layout.site_of_row, state.joined()
    fields = (
        by_seat(model.field, model.replicas)[rows]
        if model.field.ndim
        else model.field.reshape(1, 1, 1)
    )
    tied = ~(spins ^ _words(fields > 0)) & coins(noise, spins.shape, _holding(beta, abs(fields)))
    if model.clamped is not None:
        tied |= mask_of(model.clamped[rows] != 0)[None, :, None]
    return state.with_rows(materialize(lambda: tied))


def _holding(beta: Array, size: Array) -> Chance:
    """The chance 1 - exp(-2 beta |J|) of a bond on a satisfied edge."""
    odds = jnp.exp(-2 * beta * size)
    return Chance(jnp.where(odds < 0.5, odds, -jnp.expm1(-2 * beta * size)), odds < 0.5)


def _words(flags: Array) -> Array:
    """From (row, 1 or 32, lane) to (1, row, lane)."""
    return (to_word(flags, 1) if flags.shape[1] == WORD else mask_of(flags[:, 0]))[None]


def flood(layout: Layout, bonds: Array, sources: Packed) -> Packed:
    """The sites that bonds join to a source. It takes as many passes as the longest path needs."""

    def spread(reached: Packed) -> Packed:
        for part in range(len(reached.parts)):
            groups = [group for group in layout.groups if group.part == part]
            reached = reached.with_part(part, _spread(groups, bonds, reached))
        return reached

    def passes(loop: tuple[Packed, Array]) -> tuple[Packed, Array]:
        before = lax.fori_loop(0, _PASSES - 1, lambda _, reached: spread(reached), loop[0])
        after = spread(before)
        # The last part follows from the first, so once it stands still, both do.
        return after, jnp.any(after.parts[-1] != before.parts[-1])

    return lax.while_loop(lambda loop: loop[1], passes, (sources, jnp.bool_(True)))[0]


def _spread(groups: list[Group], bonds: Array, reached: Packed) -> Array:
    source = reached.facing(groups[0].part)

    def arriving(group: Group) -> Array:
        if group.width > RUN:
            words = rows_of(source, group.neighbours) & rows_of(bonds, group.edge)
            return lax.reduce(words, np.uint32(0), lax.bitwise_or, [2])
        slots = zip(group.neighbours.T, group.edge.T, strict=True)
        return union([rows_of(source, rows) & rows_of(bonds, edges) for rows, edges in slots])

    return reached.parts[groups[0].part] | jnp.concatenate(list(map(arriving, groups)), axis=1)
