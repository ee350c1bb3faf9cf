"""A kernel from a user's function that moves one chain."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxmc.core.kernel import Faults, Kernel, Position, any_per_chain
from jaxmc.core.noise import Noise
from jaxmc.core.trees import as_pytree, pytree

_State = tuple[Position, Array]  # positions, and whether each has ever held a NaN


def from_step(step: Callable[[Array, Position], Position]) -> Kernel:
    """The kernel that moves each chain by `step(key, position)`, with a fresh key every time.

    A position is an array or a pytree of arrays, and `step` returns one of the same shape. Bind
    numbers with `jax.tree_util.Partial` so that a new value doesn't recompile.

    >>> import jaxmc
    >>> kernel = from_step(lambda key, x: 0.5 * x + jax.random.normal(key))
    >>> jaxmc.sample(jax.random.key(0), kernel, start=0.0, chains=8, steps=10).final.shape
    (8,)
    """
    if not callable(step):
        raise TypeError(f"step must be a function of (key, position); got {type(step).__name__}")
    return FromStep(as_pytree(step))


@pytree
class FromStep(Kernel):
    """A one-chain step, batched."""

    move: Callable[[Array, Position], Position]

    def init(self, positions: Position) -> _State:
        # A start typed as 0 must not round the positions of a real-valued chain.
        moved = jax.eval_shape(lambda: self._move_all(_any_noise(), positions))
        positions = jax.tree.map(_widen, positions, moved)
        return positions, _has_nan(positions)

    def step(self, noise: Noise, state: _State) -> tuple[_State, dict[str, Array]]:
        positions, spoilt = state
        moved = jax.tree.map(_widen, self._move_all(noise, positions), positions)
        return (moved, spoilt | _has_nan(moved)), {}

    def positions(self, state: _State) -> Position:
        return state[0]

    def start_faults(self, positions: Position) -> Faults:
        return {"the start is NaN": _has_nan(positions)}

    def faults(self, state: _State) -> Faults:
        return {"step returned NaN": state[1]}

    def _move_all(self, noise: Noise, positions: Position) -> Position:
        chains = len(jax.tree.leaves(positions)[0])
        try:
            moved = jax.vmap(self.move)(noise.keys(chains), positions)
        except NotImplementedError:  # jax.random.poisson takes only the slower Threefry keys
            moved = jax.vmap(self.move)(noise.keys(chains, "threefry2x32"), positions)
        before, after = (jax.tree.map(lambda x: x.shape[1:], tree) for tree in (positions, moved))
        if before != after:
            raise ValueError(
                f"step must return a position shaped like its start, {before}; got {after}"
            )
        return moved


def _any_noise() -> Noise:
    return Noise.from_key(jax.random.key(0))


def _widen(array: Array, other: Any) -> Array:
    return array.astype(jnp.result_type(array, other.dtype))


def _has_nan(positions: Position) -> Array:
    return any_per_chain(jax.tree.map(jnp.isnan, positions))
