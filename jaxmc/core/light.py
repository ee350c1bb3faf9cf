"""Kernels whose steps are so quick that the runner takes them in blocks."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.kernel import Kernel, State, chains_in
from jaxmc.core.noise import Noise
from jaxmc.core.observers import Observable, measure
from jaxmc.core.tally import Tally
from jaxmc.core.trees import pytree
from jaxmc.core.xla import hidden_on_cpu, materialize

_WORTH_THREADS = 2048  # chains


class Light(Kernel):
    """A step is a little work on random numbers that don't depend on the state.

    The numbers for a block of steps are drawn together, and a block of draws is observed together.
    """

    @abstractmethod
    def numbers(self, noise: Noise, chains: int) -> Any:
        """What a step needs."""

    @abstractmethod
    def move(self, numbers: Any, state: State) -> State: ...

    def step(self, noise: Noise, state: State) -> tuple[State, dict[str, Array]]:
        chains = chains_in(self, state)
        return self.move(materialize(lambda: self.numbers(noise, chains)), state), {}


@pytree
class Backlog:
    """The states at the latest draws, which are observed once all the rows are filled.

    So sums are grouped in the same way however a run is cut into chunks.
    """

    states: State
    filled: Array
    earlier: Tally  # the sums of the draws before these

    @classmethod
    def empty(cls, state: State, values: Any, room: int) -> Self:
        states = jax.tree.map(lambda x: jnp.broadcast_to(x, (room, *x.shape)), state)
        return cls(states, jnp.int32(0), Tally.empty(values, None))


def advance_in_blocks(
    kernel: Light,
    observables: list[Observable],
    moving: tuple[Noise, State, Tally, Backlog],
    counts: Array,
) -> tuple[Noise, State, Tally, Backlog]:
    """As the runner's own loop."""
    (noise, state, observed, backlog), (steps, wait, thin) = moving, counts
    room, chains = len(jax.tree.leaves(backlog.states)[0]), chains_in(kernel, state)

    def values_of(states: State) -> list[Array]:
        return jax.vmap(lambda state: measure(kernel, state, observables))(states)

    def numbers_at(noise: Noise, times: Array) -> Any:
        return jax.vmap(lambda time: kernel.numbers(noise.after(time), chains))(times)

    def observe(tally: Tally, states: State) -> Tally:
        return tally.extend(values_of(states))

    def block(loop: tuple[Any, ...]) -> tuple[Any, ...]:
        noise, state, backlog, left, wait = loop
        # Each step writes to the row of the next draw, which that draw's own step does last.
        rows = backlog.filled + _draws_before(room + 1, wait, thin)
        until_full = wait + jnp.minimum(thin, room) * (room - 1 - backlog.filled)
        length = jnp.minimum(left, jnp.minimum(until_full, room))
        numbers = materialize(lambda: numbers_at(noise, lax.iota(np.uint32, room)))
        written = jnp.zeros_like(rows, np.uint32) if not observables else rows.astype(np.uint32)
        read = hidden_on_cpu(written)

        def step(time: Array, inner: tuple[State, State]) -> tuple[State, State]:
            state = kernel.move(jax.tree.map(lambda x: x[time], numbers), inner[0])
            states = jax.tree.map(
                lambda rows, x: lax.dynamic_update_index_in_dim(rows, x, written[time], 0),
                inner[1],
                state,
            )
            # Read back, a move exists only as an update in place, which XLA keeps on one thread.
            if 1 < chains < _WORTH_THREADS:
                state = jax.tree.map(lambda rows: rows[read[time]], states)
            return state, states

        state, states = lax.fori_loop(
            np.uint32(0), length.astype(np.uint32), step, (state, backlog.states)
        )
        filled, tally = rows[length], backlog.earlier
        if observables:
            tally = lax.cond(filled == room, observe, lambda same, _: same, tally, states)
        wait += (filled - backlog.filled) * thin - length
        return (
            noise.after(length),
            state,
            Backlog(states, filled % room, tally),
            left - length,
            wait,
        )

    backlog = replace(backlog, earlier=replace(backlog.earlier, kept=observed.kept))
    noise, state, backlog, _, _ = lax.while_loop(
        lambda loop: loop[3] > 0, block, (noise, state, backlog, steps, wait)
    )
    earlier = backlog.earlier.settled()
    if observables:
        observed = earlier.ended(values_of(backlog.states), backlog.filled)
    return noise, state, observed, replace(backlog, earlier=replace(earlier, kept=None))


def _draws_before(count: int, wait: Array, thin: Array) -> Array:
    """For each of the next steps. These small numbers divide exactly as floats, and sooner."""
    wait, thin = (jnp.minimum(x, count).astype(np.float32) for x in (wait, thin))
    return jnp.maximum((lax.iota(np.float32, count) - wait + thin + 0.5) / thin, 0).astype(np.int32)
