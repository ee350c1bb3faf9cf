"""What all kernels on a log-density share: their state and their beta."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core.batching import chains_first, chains_last, per_chain
from jaxmc.core.functions import function_of
from jaxmc.core.kernel import Faults, Kernel, Position, where_chains
from jaxmc.core.parameters import parameter
from jaxmc.core.trees import pytree, static
from jaxmc.kernels.blocks import Block
from jaxmc.kernels.health import doubt_after, faults_of, start_faults_of

_MOST_NANS = 2**30  # per chain, so that the count never wraps
NAN_PROPOSALS = "proposals were rejected because a log-density was NaN"


@pytree
class Walkers:
    """The chains are on the kernel's `axis`."""

    x: Position
    log_density: Array  # untempered, so that it holds at any beta
    nans: Array  # proposals rejected for a NaN
    doubt: Array  # see `doubt_after`


def target_of(log_density: Any) -> tuple[Callable[[Position], Array], Array, Block]:
    """The first fields of an `OnTarget`, for the whole position at beta = 1."""
    return function_of("log_density", "a position", log_density), parameter("beta", 1), Block()


@pytree
class OnTarget(Kernel):
    """A kernel that keeps exp(beta * log_density), and changes one block of the position."""

    log_density: Callable[[Position], Array]
    beta: Array
    block: Block = static()

    @property
    def axis(self) -> int:
        """Where the state has the chains: -1, or 0, which a block of a position can't take."""
        return -1

    def arranged(self, positions: Position) -> Position:
        return chains_last(positions) if self.axis else positions

    def typed(self, x: Position) -> Position:
        """Arranged positions in the types that the kernel's moves give them."""
        return x

    def with_block(self, positions: Position, change: Callable[[Any], Any]) -> Position:
        """Positions after a change to the block, which sees the chains last."""
        x = chains_last(positions)
        return chains_first(self.block.put(x, change(self.block.get(x))))

    def evaluate(self, x: Position) -> Array:
        return per_chain("log_density", self.log_density, x, axis=self.axis)

    def tempered(self, log_ratio: Array) -> Array:
        """beta * log_ratio. What is impossible stays so at beta = 0."""
        return jnp.where(jnp.isinf(log_ratio), log_ratio, self.beta * log_ratio)

    def moved(
        self, state: Walkers, x: Position, log_density: Array, moves: Array, nans: Array
    ) -> Walkers:
        """The state in which the chains that `moves` marks have gone to `x`."""
        return Walkers(
            where_chains(moves, x, state.x, self.axis),
            jnp.where(moves, log_density, state.log_density),
            jnp.minimum(state.nans + nans.astype(np.int32), _MOST_NANS),
            doubt_after(state.doubt, state.log_density, log_density, moves, self.beta),
        )

    def init(self, positions: Position) -> Walkers:
        x = self.typed(self.arranged(positions))
        log_density = self.evaluate(x)
        zeros = (jnp.zeros(log_density.shape, kind) for kind in (np.int32, np.float32))
        return Walkers(x, log_density, *zeros)

    def positions(self, state: Walkers) -> Position:
        return chains_first(state.x) if self.axis else state.x

    def start_faults(self, positions: Position) -> Faults:
        return start_faults_of(positions, self.init(positions).log_density)

    def faults(self, state: Walkers) -> Faults:
        invalid = jnp.broadcast_to(~((self.beta >= 0) & (self.beta < np.inf)), state.nans.shape)
        found = faults_of(self.positions(state), state.log_density, state.doubt)
        return found | {"beta is negative or not finite": invalid}

    def rejections(self, state: Walkers) -> dict[str, Array]:
        return {NAN_PROPOSALS: state.nans}

    def select_chains(self, mask: Array, state: Walkers, other: Walkers) -> Walkers:
        return where_chains(mask, state, other, self.axis)

    def hidden_part(self, state: Walkers) -> tuple[Array, Array]:
        return state.nans, state.doubt

    def restore(self, positions: Position, hidden: tuple[Array, Array]) -> Walkers:
        x = self.arranged(positions)
        return Walkers(x, self.evaluate(x), *hidden)

    def energy_of(self, state: Walkers) -> Array:
        return -state.log_density
