"""The kernel that anneals: another kernel at a changing beta, and each chain's best state."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.kernel import Faults, Kernel, State
from jaxmc.core.noise import Noise
from jaxmc.core.trees import pytree
from jaxmc.kernels.health import too_large

STRETCH = 2048


@pytree
class Stretch:
    """The schedule of the next `STRETCH` steps. It is data, so no schedule needs compiling."""

    first: Any  # the state's count of steps when the stretch begins
    betas: Any
    progress: Any  # from 0 to 1 over the whole anneal
    looks: Any  # whether the energy is compared with the best after the step
    target: Any  # the chains stand still once one has an energy this low


@pytree
class Cooled:
    state: State
    energy: Array  # at the last look
    best: State
    lowest: Array
    tuning: Any
    steps: Array  # wraps around


@pytree
class Cooling(Kernel):
    inner: Kernel
    stretch: Stretch

    def enclose(self, state: State) -> Cooled:
        energy = self._energy(state)
        return Cooled(state, energy, state, energy, self.inner.first_tuning(state), jnp.uint32(0))

    def step(self, noise: Noise, cooled: Cooled) -> tuple[Cooled, dict[str, Array]]:
        target = self.stretch.target  # with none, devices need not wait for each other's minimum
        reached = lax.cond(target > -np.inf, lambda: cooled.lowest.min() <= target, lambda: False)
        return lax.cond(reached, lambda: cooled, lambda: self._move(noise, cooled)), {}

    def _move(self, noise: Noise, cooled: Cooled) -> Cooled:
        stretch, now = self.stretch, cooled.steps - self.stretch.first
        kernel = self.inner.at_beta(stretch.betas[now])
        state, info = kernel.tuned(cooled.tuning).step(noise, cooled.state)
        tuning = kernel.retune(cooled.tuning, state, info, stretch.progress[now])
        before = cooled.energy, cooled.best, cooled.lowest

        def look() -> tuple[Array, State, Array]:
            energy = self._energy(state)
            better = energy <= cooled.lowest
            best = self.inner.select_chains(better, state, cooled.best)
            return energy, best, jnp.where(better, energy, cooled.lowest)

        energy, best, lowest = lax.cond(stretch.looks[now], look, lambda: before)
        return Cooled(state, energy, best, lowest, tuning, cooled.steps + np.uint32(1))

    def _energy(self, state: State) -> Array:
        energy = self.inner.energy_of(state)
        if energy is None:
            raise TypeError("annealing needs a kernel that defines energy_of(state)")
        if energy.ndim != 1:
            raise ValueError(
                "annealing needs one energy per chain, and this kernel's chains hold several "
                "disorder samples or replicas: anneal one at a time"
            )
        return energy.astype(float)

    def faults(self, cooled: Cooled) -> Faults:
        # Rounding biases a sample, but it only limits how finely a minimum is located.
        rounding = {too_large(leaf.dtype) for leaf in jax.tree.leaves(cooled.state)}
        found = self.inner.faults(cooled.state)
        return {fault: chains for fault, chains in found.items() if fault not in rounding}

    def rejections(self, cooled: Cooled) -> dict[str, Array]:
        return self.inner.rejections(cooled.state)
