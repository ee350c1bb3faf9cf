"""Parallel tempering, for any kernel that has a beta."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core.draws import uniforms
from jaxmc.core.kernel import Faults, Kernel, Position, State, chains_in, check_kernel
from jaxmc.core.noise import Noise
from jaxmc.core.trees import pytree
from jaxmc.host.checks import is_traced, numbers

_Info = dict[str, Array]


def parallel_tempering(kernel: Kernel, betas: Any) -> "Tempering":
    """Give each chain a replica at every beta, and let neighbouring replicas swap.

    The largest beta must be the kernel's own, which is 1 for a log-density; the positions are that
    replica's. A step moves every replica once, then tries the swaps 0-1, 2-3, ... and 1-2, 3-4, ...
    Replicas are in order of falling beta, as are the entries of "swap_rate" and the kernel's own
    figures in `run.info`.

    >>> import jaxmc
    >>> two_modes = lambda x: jnp.logaddexp(-((x - 10) ** 2) / 2, -((x + 10) ** 2) / 2)
    >>> kernel = parallel_tempering(jaxmc.random_walk(two_modes, 2.4), [1, 0.2, 0.04, 0.01])
    >>> run = jaxmc.sample(jax.random.key(0), kernel, 10.0, steps=300)
    >>> print(f"{(run.final > 0).mean():.1f}")
    0.5
    """
    check_kernel(kernel)
    own = kernel.own_beta()
    if own is None:
        raise TypeError("parallel tempering needs a kernel with a beta, and this one has none")
    ladder = numbers("betas", betas)
    if ladder.ndim != 1 or len(ladder) < 2:
        raise ValueError(f"betas must be a list of two or more numbers; got shape {ladder.shape}")
    if not is_traced(ladder):
        if ladder.min() < 0:
            raise ValueError(f"betas must be 0 or more; got {ladder.min():g}")
        if not is_traced(own) and not np.isclose(ladder.max(), own, rtol=1e-6, atol=0):
            raise ValueError(
                f"the largest of the betas must be the kernel's own, {float(own):g}; got "
                f"{ladder.max():g} (a beta is one over a temperature)"
            )
    return Tempering(kernel, jnp.sort(jnp.asarray(ladder, float), descending=True), None)


@pytree
class Tempering(Kernel):
    """Build one with `parallel_tempering`. Its state stacks the inner kernel's, one per beta."""

    inner: Kernel
    betas: Array
    tunings: Any  # stacked too, once they have adapted

    def step(self, noise: Noise, state: State) -> tuple[State, _Info]:
        state, info = self._each(lambda k, n, s: k.step(n, s), self._noises(noise), state)
        state, swapped = self._swap(noise, state)
        return state, {
            name: x.swapaxes(0, 1) for name, x in (info | {"swap_rate": swapped}).items()
        }

    def coupled_step(self, noise: Noise, state: State, other: State) -> tuple[State, State]:
        pair = self._each(lambda k, *rest: k.coupled_step(*rest), self._noises(noise), state, other)
        return self._swap(noise, pair[0])[0], self._swap(noise, pair[1])[0]

    def _each(self, function: Callable[..., Any], *stacks: Any) -> Any:
        """`function(kernel, *entries)` for every replica."""

        def one(beta: Array, tuning: Any, *entries: Any) -> Any:
            kernel = self.inner.at_beta(beta)
            return function(kernel if self.tunings is None else kernel.tuned(tuning), *entries)

        return jax.vmap(one)(self.betas, self.tunings, *stacks)

    def _noises(self, noise: Noise) -> Noise:
        return jax.vmap(noise.fork)(np.arange(1, len(self.betas) + 1, dtype=np.uint32))

    def _swap(self, noise: Noise, state: State) -> tuple[State, Array]:
        """Also returns whether each pair of neighbours swapped, shaped (pair, chain)."""
        energy, count = jax.vmap(self.inner.energy_of)(state), len(self.betas)
        if energy is None:
            raise TypeError("parallel tempering needs a kernel that defines energy_of(state)")
        log_u = jnp.log(uniforms(noise.fork(0), count - 1, energy.shape[1], 0))
        replicas, swapped = np.arange(count), jnp.zeros(log_u.shape, bool)
        for parity in range(min(2, count - 1)):
            log_ratio = jnp.diff(self.betas)[:, None] * jnp.diff(energy, axis=0)
            accepted = (log_u <= log_ratio) & (replicas[:-1, None] % 2 == parity)
            partner = np.clip(replicas + np.where(replicas % 2 == parity, 1, -1), 0, count - 1)
            takes = jnp.pad(accepted, ((0, 1), (0, 0))) | jnp.pad(accepted, ((1, 0), (0, 0)))
            state = jax.vmap(self.inner.select_chains)(takes, _at(partner, state), state)
            energy, swapped = jnp.where(takes, energy[partner], energy), swapped | accepted
        return state, swapped

    def _stack(self, state: State) -> State:
        return jax.tree.map(lambda x: jnp.broadcast_to(x, (len(self.betas), *x.shape)), state)

    def init(self, positions: Position) -> State:
        return self._stack(self.inner.init(positions))

    def repeat(self, position: Position, chains: int) -> State:
        return self._stack(self.inner.repeat(position, chains))

    def named_start(self, name: str | None, noise: Noise, chains: int) -> State:
        return self._stack(self.inner.named_start(name, noise, chains))

    def positions(self, state: State) -> Position:
        return self.inner.positions(_at(0, state))

    def start_faults(self, positions: Position) -> Faults:
        return self.inner.start_faults(positions)

    def faults(self, state: State) -> Faults:
        found = self._each(lambda kernel, own: kernel.faults(own), state)
        # For traced betas, which couldn't be checked when the kernel was built.
        wrong = ~jnp.isclose(self.betas[0], cast(Array, self.inner.own_beta()), rtol=1e-6, atol=0)
        return jax.tree.map(lambda flags: flags.any(axis=0), found) | {
            "the largest of the betas isn't the kernel's own": jnp.broadcast_to(
                wrong, chains_in(self, state)
            )
        }

    def rejections(self, state: State) -> dict[str, Array]:
        found = jax.vmap(self.inner.rejections)(state)
        return jax.tree.map(lambda counts: counts.sum(axis=0), found)

    def focus(self, state: State) -> tuple[Kernel, State]:
        return self.inner.focus(_at(0, state))

    def coupling_name(self) -> str:
        return self.inner.coupling_name()

    def dispersed(self, noise: Noise, positions: Position) -> Position | None:
        return self.inner.dispersed(noise, positions)

    def differ(self, state: State, other: State) -> Array:
        return jax.vmap(self.inner.differ)(state, other).any(axis=0)

    def statistics(self) -> tuple[Any, ...]:
        return self.inner.statistics()

    def select_chains(self, mask: Array, state: State, other: State) -> State:
        return jax.vmap(self.inner.select_chains, (None, 0, 0))(mask, state, other)

    def hidden_part(self, state: State) -> State:
        return state

    def restore(self, positions: Position, hidden: State) -> State:
        coldest = self.inner.restore(positions, self.inner.hidden_part(_at(0, hidden)))
        return jax.tree.map(lambda stack, x: stack.at[0].set(x), hidden, coldest)

    def energy_of(self, state: State) -> Array | None:
        return self.inner.energy_of(_at(0, state))

    def adapts(self) -> bool:
        return self.tunings is None and self.inner.adapts()

    def first_tuning(self, state: State) -> Any:
        return self._each(lambda kernel, own: kernel.first_tuning(own), state)

    def retune(self, tuning: Any, state: State, info: _Info, progress: Array) -> Any:
        own = {name: x.swapaxes(0, 1) for name, x in info.items() if name != "swap_rate"}
        return self._each(lambda kernel, *rest: kernel.retune(*rest, progress), tuning, state, own)

    def tuned(self, tuning: Any) -> Self:
        return dataclasses.replace(self, tunings=tuning) if self.adapts() else self


def _at(index: int | np.ndarray, stack: State) -> State:
    return jax.tree.map(lambda x: x[index], stack)
