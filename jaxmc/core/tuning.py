"""Burn-in for kernels that adapt. The tuning is pooled over the chains, and then frozen."""

from typing import Any, cast

import jax.numpy as jnp
from jax import Array

from jaxmc.core.kernel import Faults, Kernel, State
from jaxmc.core.noise import Noise
from jaxmc.core.progress import Bar
from jaxmc.core.runner import Runner
from jaxmc.core.starts import Resumed, Start
from jaxmc.core.trees import pytree

TUNING_STEPS = 1000
MAX_TUNING_STEPS = 2**31 - 1


@pytree
class _Burning:
    state: State
    tuning: Any
    steps: Array


@pytree
class _Adapting(Kernel):
    inner: Kernel
    total: float

    def step(self, noise: Noise, burning: _Burning) -> tuple[_Burning, dict[str, Array]]:
        state, info = self.inner.tuned(burning.tuning).step(noise, burning.state)
        progress = burning.steps.astype(float) / self.total
        tuning = self.inner.retune(burning.tuning, state, info, progress)
        return _Burning(state, tuning, burning.steps + 1), {}

    def faults(self, burning: _Burning) -> Faults:
        return self.inner.faults(burning.state)


@pytree
class _Untuned:
    start: Start

    @property
    def chains(self) -> int:
        return self.start.chains

    def build(self, kernel: _Adapting, noise: Noise) -> tuple[_Burning, Faults]:
        state, faults = self.start.build(kernel.inner, noise)
        return _Burning(state, kernel.inner.first_tuning(state), jnp.int32(0)), faults


def tune(
    kernel: Kernel, start: Start, noise: Noise, steps: int, bar: Bar
) -> tuple[Kernel, Resumed]:
    """Adapt for a number of steps. Return the frozen kernel, and where the chains have got to."""
    runner = Runner(_Adapting(kernel, float(steps)), _Untuned(start), noise)
    runner.advance(steps, bar)
    burning = runner.carry.state
    frozen = cast(_Adapting, runner.kernel).inner.tuned(burning.tuning)
    return frozen, Resumed(burning.state, runner.faults, start.chains)
