"""Running totals of what is observed, in memory that doesn't grow unless draws are kept."""

import dataclasses
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.store import Store
from jaxmc.core.trees import pytree

_RESET = np.uint32(2**31)


@pytree
class Tally:
    """Per-chain sums of a pytree of values and, if asked for, the values themselves.

    Sums are compensated (Kahan): a plain float32 sum stops growing after 2**24 terms. Flags, such
    as whether a move was accepted, are counted in integers, which is quicker.
    """

    total: Any
    excess: Any  # what rounding has added to the total; for flags, how often it has been reset
    kept: Store | None

    @classmethod
    def empty(cls, shapes: Any, kept: Store | None) -> Self:
        """A tally for values of the given shapes."""

        def zero(x: Any) -> Array:
            if x.dtype == bool:
                return jnp.zeros(x.shape, np.uint32)
            with jax.numpy_dtype_promotion("standard"):
                return jnp.zeros(x.shape, jnp.promote_types(x.dtype, jnp.result_type(float)))

        return cls(jax.tree.map(zero, shapes), jax.tree.map(zero, shapes), kept)

    def add(self, values: Any) -> Self:
        return self._plus(values, self.kept and self.kept.add(values))

    def extend(self, values: Any) -> Self:
        """Add a burst of draws."""
        sums = jax.tree.map(_sum_of_rows, values, self.total)
        return self._plus(sums, self.kept and self.kept.extend(values))

    def ended(self, values: Any, number: Array) -> Self:
        """Add the first draws of a burst. Nothing more can be added to the result."""

        def first(rows: Array, like: Array) -> Array:
            wanted = lax.broadcasted_iota(np.int32, rows.shape, 0) < number
            return _sum_of_rows(lax.select(wanted, rows, jnp.zeros_like(rows)), like)

        sums = jax.tree.map(first, values, self.total)
        return self._plus(sums, self.kept and self.kept.settled(values, number))

    def _plus(self, values: Any, kept: Store | None) -> Self:
        terms = jax.tree.map(_term, values, self.excess)
        total = jax.tree.map(jnp.add, self.total, terms)
        excess = jax.tree.map(_rounding, self.total, terms, total, self.excess)
        return type(self)(total, excess, kept)

    def cleared(self) -> Self:
        total, excess = jax.tree.map(jnp.zeros_like, (self.total, self.excess))
        return type(self)(total, excess, self.kept)

    def settled(self) -> Self:
        """With room in each count for 2**31 more draws."""
        total = jax.tree.map(lambda t: t % _RESET if _is_count(t) else t, self.total)
        excess = jax.tree.map(
            lambda t, e: e + t // _RESET if _is_count(t) else e, self.total, self.excess
        )
        return dataclasses.replace(self, total=total, excess=excess)

    def sums(self) -> Any:
        def value(total: Array, resets: Array) -> Array:
            if not _is_count(total):
                return total
            return resets.astype(float) * float(_RESET) + total.astype(float)

        return jax.tree.map(value, self.total, self.excess)


def _is_count(total: Array) -> bool:
    return total.dtype == np.uint32


def _sum_of_rows(rows: Array, like: Array) -> Array:
    """Adding slices is elementwise, which XLA's CPU code does far sooner than a reduction."""
    parts = [part.astype(like.dtype) for part in jnp.split(rows, min(len(rows), 16))]
    return sum(parts[1:], parts[0]).sum(axis=0, dtype=like.dtype)


def _term(value: Array, excess: Array) -> Array:
    return value.astype(excess.dtype) - (0 if _is_count(excess) else excess)


def _rounding(before: Array, term: Array, after: Array, excess: Array) -> Array:
    if _is_count(after):
        return excess
    return jnp.where(jnp.isfinite(after), (after - before) - term, 0)


def mean_and_error(chain_mean: Array) -> tuple[Array, Array]:
    """The mean over independent chains and its standard error, which is NaN for one chain."""
    chains = len(chain_mean)
    # Summing differences from one chain keeps the digits that a large common offset would take.
    offset = jnp.where(jnp.isfinite(chain_mean[0]), chain_mean[0], 0)
    centred = chain_mean - offset[None]
    return offset + centred.mean(axis=0), centred.std(axis=0, ddof=1) / chains**0.5
