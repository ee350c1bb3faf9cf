"""Kept draws, on their way into the order in which they are returned: chain by chain."""

import math
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.memory import size_of
from jaxmc.core.trees import pytree

_LINE, _BURST, _WINDOW = 64, 2**18, 2**23  # bytes: of a cache line, and what two caches hold
_LONGEST_BURST = 2**15


def burst_of(shapes: Any, keep: int | None) -> int:
    """How many draws to handle at once: few enough to stay cached, but enough to fill its lines."""
    chains, size = jax.tree.leaves(shapes)[0].shape[0], max(size_of(shapes), 1)
    draws = max(_BURST, _LINE * chains if keep else 0) // size
    return 2 ** int(math.log2(min(max(draws, 1), _LONGEST_BURST)))


@pytree
class Store:
    """The latest draws. Each is a few bytes per chain, so they wait to be written together."""

    draws: Any  # (chain, draw, ...), which starts over when it is full
    waiting: Any  # (draw, chain, ...)
    count: Array

    @classmethod
    def empty(cls, shapes: Any, keep: int, burst: int, windowed: bool) -> Self:
        """With room for `keep` draws or, if an `Archive` takes them in turn, for fewer."""
        if windowed:
            keep = min(keep, max(_WINDOW // max(size_of(shapes), 1), 1))
        room = -(-keep // burst) * burst
        draws = jax.tree.map(lambda x: jnp.zeros((x.shape[0], room, *x.shape[1:]), x.dtype), shapes)
        waiting = jax.tree.map(lambda x: jnp.zeros((burst, *x.shape), x.dtype), shapes)
        return cls(draws, waiting, jnp.uint32(0))

    @property
    def room(self) -> int:
        return jax.tree.leaves(self.draws)[0].shape[1]

    def add(self, values: Any) -> Self:
        """One draw."""
        burst = len(jax.tree.leaves(self.waiting)[0])
        row = self.count % burst
        waiting = jax.tree.map(
            lambda rows, x: lax.dynamic_update_index_in_dim(rows, x, row, 0), self.waiting, values
        )
        return type(self)(self._written(waiting, row == burst - 1), waiting, self.count + 1)

    def extend(self, values: Any) -> Self:
        """A whole burst of draws, with no waiting."""
        burst = len(jax.tree.leaves(values)[0])
        return type(self)(self._put(self.draws, values), self.waiting, self.count + burst)

    def settled(self, values: Any = None, number: Any = None) -> Self:
        """With the draws of an unfinished burst in place: those that wait, or these."""
        if values is None:
            values, number = self.waiting, self.count % len(jax.tree.leaves(self.waiting)[0])
        return type(self)(self._written(values, number > 0), self.waiting, self.count)

    def _written(self, values: Any, due: Array) -> Any:
        return lax.cond(due, self._put, lambda same, _: same, self.draws, values)

    def _put(self, draws: Any, values: Any) -> Any:
        def put(draws: Array, rows: Array) -> Array:
            first = self.count % self.room // len(rows) * len(rows)
            return lax.dynamic_update_slice_in_dim(draws, rows.swapaxes(0, 1), first, 1)

        return jax.tree.map(put, draws, values)


def aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An empty array that a CPU device uses where it is, which is in huge pages if it is large."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    spare = np.empty(size + _LINE, np.uint8)
    return spare[-spare.ctypes.data % _LINE :][:size].view(dtype).reshape(shape)
