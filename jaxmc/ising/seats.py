"""Reading and writing packed words where each bit has a row of its own."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.xla import look_up
from jaxmc.ising.bits import WORD


class Seats(NamedTuple):
    """Some bits of words shaped (stack, row, lane). Rows come in arrays that end in their shape."""

    stack: Array
    lane: Array
    bit: Array

    @classmethod
    def of(cls, words: Array) -> "Seats":
        """All of them, spare ones too, in the order of `Seating`."""
        shape = (len(words), words.shape[2], WORD)
        seat = lax.iota(np.uint32, math.prod(shape))
        return cls(seat // (shape[1] * WORD), seat // WORD % shape[1], seat % WORD)

    def at(self, index: Array) -> "Seats":
        return Seats(*(look_up(each, index) for each in self))

    def _like(self, row: Array) -> tuple[Array, ...]:
        return *(jnp.broadcast_to(each, row.shape) for each in self), row.astype(np.uint32)

    def read(self, words: Array, row: Array) -> Array:
        stack, lane, bit, row = self._like(row)
        return look_up(words, stack, row, lane) >> bit & 1 != 0

    def entry(self, table: Array, row: Array) -> Array:
        """From a table shaped (row, bit, lane), as a `Group` has them."""
        _, lane, bit, row = self._like(row)
        if table.shape[1] == 1:
            return look_up(table[:, 0, 0], row)
        return look_up(table, row, bit, lane % table.shape[2])

    def add(self, words: Array, row: Array, change: Array) -> Array:
        """Set a clear bit where `change` is 1 and clear a set one where it is -1: no carry."""
        stack, lane, bit, row = self._like(row)
        places = words.at[stack, row, lane]
        return places.add(
            change.astype(np.uint32) << bit, mode="promise_in_bounds", wrap_negative_indices=False
        )
