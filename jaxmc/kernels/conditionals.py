"""One Gibbs update: a block redrawn from the user's conditional."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxmc.core.adapter import OwnMove
from jaxmc.core.batching import chains_first, chains_last, like, per_chain, shapes_of, with_keys
from jaxmc.core.kernel import Faults, Position
from jaxmc.core.noise import Noise
from jaxmc.core.trees import equal, pytree, static
from jaxmc.kernels.blocks import Block
from jaxmc.kernels.couplings import maximal_pair
from jaxmc.kernels.health import faults_of


@pytree
class Redraw(OwnMove):
    """`draw(key, x)` is the block's new value, whose log-density is `log_density(value, x)`."""

    draw: Callable[[Array, Position], Any]
    log_density: Callable[[Any, Position], Array] | None
    block: Block = static()

    @property
    def title(self) -> str:
        return f"the conditional of {self.block}"

    def move_all(self, noise: Noise, positions: Position) -> Position:
        x = chains_last(positions)
        value = self._draw(noise, x)
        listed = self.block.among is not None and self.log_density is None
        if listed and equal(shapes_of(value, -1), shapes_of(x, -1)):
            return like(self.title, chains_first(value), positions)
        return self._put(x, value)

    def move_pair(self, noise: Noise, positions: Position, other: Position) -> tuple[Any, Any]:
        if (log_density := self.log_density) is None:
            return super().move_pair(noise, positions, other)

        def log_q(given: Position, value: Any) -> Array:
            return per_chain(f"the log-density of {self.title}", log_density, value, given)

        x, y = chains_last((positions, other))
        first, second = maximal_pair(noise, self._draw, log_q, x, y)
        return self._put(x, first), self._put(y, second)

    def faults(self, state: Any) -> Faults:
        return super().faults(state) | faults_of(self.positions(state), None, None)

    def coupling_name(self) -> str:
        return super().coupling_name() if self.log_density is None else "maximal"

    def _draw(self, noise: Noise, x: Position) -> Any:
        return with_keys(self.draw, noise, x, axis=-1)

    def _put(self, x: Position, value: Any) -> Position:
        old = self.block.get(x)
        if isinstance(old, Array) and isinstance(value, tuple):
            value = jnp.stack(value)
        if not equal(shapes_of(value, -1), shapes_of(old, -1)):
            raise ValueError(
                f"{self.title} must return a value shaped {shapes_of(old, -1)}; "
                f"got {shapes_of(value, -1)}"
            )
        return chains_first(self.block.put(x, like(self.title, value, old, -1)))
