"""A kernel from a user's function that moves one chain."""

import warnings
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core.functions import user_function
from jaxmc.core.kernel import Faults, Kernel, Position, any_per_chain
from jaxmc.core.noise import Noise
from jaxmc.core.trees import pytree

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
    return FromStep(user_function(step))


@pytree
class FromStep(Kernel):
    """A one-chain step, batched."""

    move: Callable[[Array, Position], Position]

    def init(self, positions: Position) -> _State:
        # A start typed as 0 must not round the positions of a real-valued chain. One entry's new
        # type may widen another's in the step after.
        types = None
        while types != (types := jax.tree.map(jnp.result_type, positions)):
            positions = jax.tree.map(_widen, positions, self._next_types(positions))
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

    def _next_types(self, positions: Position) -> Position:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "scatter inputs have incompatible types")
            try:
                return jax.eval_shape(lambda: self._move_all(_any_noise(), positions))
            except FutureWarning as rounding:
                raise ValueError(
                    "step writes values into an array whose type can't hold them; if that is the "
                    "position, write the start as floats, such as [0.0, 0.0]"
                ) from rounding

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
    common = jnp.result_type(array, other.dtype)
    if jnp.issubdtype(common, jnp.integer) and not all(
        np.can_cast(x.dtype, common) for x in (array, other)
    ):
        raise ValueError(f"step turns {array.dtype} into {other.dtype}: give the start that type")
    return array.astype(common)


def _has_nan(positions: Position) -> Array:
    return any_per_chain(jax.tree.map(jnp.isnan, positions))
