"""Pairs of chains under a kernel's coupling, one of which may have a head start."""

import itertools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core.devices.fetching import fetched
from jaxmc.core.draws import uniforms
from jaxmc.core.kernel import Faults, Kernel, Position, State, check_step
from jaxmc.core.loop import Origin
from jaxmc.core.noise import Noise
from jaxmc.core.runner import Runner
from jaxmc.core.trees import pytree, static
from jaxmc.diagnostics.meeting import meeting_times
from jaxmc.host.progress import Bar
from jaxmc.kernels.laziness import lazy

HOLD = 0.25


@pytree
class Pairs:
    x: State
    y: State
    apart: Array  # per chain: whether the two have never yet been equal
    steps_apart: Array
    moves_apart: Array  # (copy, chain): those steps, less the ones on which the copy was held
    time: Array


@pytree
class Coupled(Kernel):
    """With `hold`, each copy stays put that often by a coin of its own, which breaks any period."""

    inner: Kernel
    hold: float = static(default=0.0)
    watchful: bool = True  # whether faults count

    @property
    def alone(self) -> Kernel:
        """The kernel that each copy follows."""
        return lazy(self.inner, self.hold) if self.hold else self.inner

    @property
    def description(self) -> str:
        return self.inner.coupling_name() + ", with random pauses" * bool(self.hold)

    def step(self, noise: Noise, state: Pairs) -> tuple[Pairs, dict[str, Array]]:
        x, y = self.inner.coupled_step(noise.fork(1) if self.hold else noise, state.x, state.y)
        check_step((state.x, state.y), ((x, y), {}))
        moves = state.moves_apart
        if self.hold:
            held = uniforms(noise.fork(0), 2, len(state.apart), 0) <= self.hold
            x = self.inner.select_chains(held[0], state.x, x)
            y = self.inner.select_chains(held[1], state.y, y)
            moves += (state.apart[None] & ~held).astype(np.int32)
        steps = state.steps_apart + state.apart.astype(np.int32)
        return Pairs(x, y, state.apart & self.inner.differ(x, y), steps, moves, state.time + 1), {}

    def positions(self, state: Pairs) -> Position:
        return self.inner.positions(state.x)

    def faults(self, state: Pairs) -> Faults:
        found = map(self.inner.faults, (state.x, state.y))
        return jax.tree.map(lambda x, y: jnp.logical_or(x, y) & self.watchful, *found)

    def rejections(self, state: Pairs) -> dict[str, Array]:
        return jax.tree.map(jnp.maximum, *map(self.inner.rejections, (state.x, state.y)))


@pytree
class Paired:
    """The origin of pairs."""

    x: Origin
    y: Origin

    @property
    def chains(self) -> int:
        return self.x.chains

    def build(self, kernel: Coupled, noise: Noise) -> tuple[Pairs, Faults]:
        (x, faults), (y, _) = (side.build(kernel.inner, noise) for side in (self.x, self.y))
        zeros = jnp.zeros((3, self.chains), np.int32)
        return Pairs(x, y, kernel.inner.differ(x, y), zeros[0], zeros[1:], jnp.int32(0)), faults


def run_until_met(runner: Runner, budget: int, bar: Bar) -> np.ndarray:
    """Advance pairs until all have met, or to step `budget`. Return when each met, or inf."""

    def all_met() -> bool | None:
        return not fetched(runner.carry.state.apart).any() or None  # None isn't stored

    while not runner.job.journal.recall(all_met) and runner.steps < budget:
        runner.advance(min(16 + runner.steps // 8, budget - runner.steps), bar)
    return meeting_times(runner.carry.state)


def quantile_of(times: np.ndarray, share: float) -> Any:
    return np.sort(times)[int(share * (len(times) - 1))]


def prime_from(least: int) -> int:
    candidates = itertools.count(max(least, 2))
    return next(n for n in candidates if all(n % k for k in range(2, math.isqrt(n) + 1)))
