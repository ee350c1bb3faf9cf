"""Kept draws, written straight into the order in which they are returned."""

import math
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmc.core.memory import size_of
from jaxmc.core.trees import pytree

_CACHE, _LINE = 2**19, 64  # bytes
_LONGEST_BURST = 2**15


def burst_of(shapes: Any, kept: bool) -> int:
    """How many draws to handle at once: few enough to stay cached, but enough to fill its lines."""
    chains, size = jax.tree.leaves(shapes)[0].shape[0], max(size_of(shapes), 1)
    draws = max(_CACHE, _LINE * chains * kept) // size
    return 2 ** int(math.log2(min(max(draws, 1), _LONGEST_BURST)))


@pytree
class Store:
    """Each draw has only a few bytes for each chain's row, so draws wait to be written together."""

    draws: Any  # (chain, draw, ...)
    waiting: Any  # (draw, chain, ...)
    count: Array

    @classmethod
    def empty(cls, shapes: Any, keep: int) -> Self:
        def waiting(x: Any) -> Array:
            return jnp.zeros((min(burst_of(x, True), keep), *x.shape), x.dtype)

        draws = jax.tree.map(lambda x: jnp.zeros((x.shape[0], keep, *x.shape[1:]), x.dtype), shapes)
        return cls(draws, jax.tree.map(waiting, shapes), jnp.uint32(0))

    def add(self, values: Any) -> Self:
        """One draw. `draws` is complete once the last has been added."""

        def wait(rows: Array, value: Array) -> Array:
            return lax.dynamic_update_index_in_dim(rows, value, self.count % len(rows), 0)

        def write(draws: Array, rows: Array) -> Array:
            draws = flush(draws, rows, len(rows), self.count % len(rows) == len(rows) - 1)
            return flush(draws, rows, draws.shape[1] % len(rows), self.count == draws.shape[1] - 1)

        def flush(draws: Array, rows: Array, number: int, due: Array) -> Array:
            def put(draws: Array) -> Array:
                return _put(draws, rows[:number], self.count + 1 - number)

            return lax.cond(due, put, lambda same: same, draws) if number else draws

        waiting = jax.tree.map(wait, self.waiting, values)
        return type(self)(jax.tree.map(write, self.draws, waiting), waiting, self.count + 1)

    def extend(self, values: Any) -> Self:
        """A whole burst of draws, with no waiting."""
        draws = jax.tree.map(lambda d, rows: _put(d, rows, self.count), self.draws, values)
        return type(self)(draws, self.waiting, self.count + len(jax.tree.leaves(values)[0]))

    def ended(self, values: Any) -> Self:
        """With the last draws, from a burst that they may not fill."""

        def write(draws: Array, rows: Array) -> Array:
            rest = draws.shape[1] % len(rows)
            return _put(draws, rows[:rest], draws.shape[1] - rest)

        return type(self)(jax.tree.map(write, self.draws, values), self.waiting, self.count)


def _put(draws: Array, rows: Array, first: Any) -> Array:
    if not 0 < len(rows) <= draws.shape[1]:
        return draws
    return lax.dynamic_update_slice_in_dim(draws, rows.swapaxes(0, 1), first, 1)
