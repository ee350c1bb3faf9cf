"""Burn-in for kernels that adapt. The tuning is pooled over the chains, and then frozen."""

import dataclasses
from functools import partial
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.devices.fetching import released
from jaxmc.core.devices.padding import unpadding
from jaxmc.core.functions import refreshed
from jaxmc.core.job import Job
from jaxmc.core.kernel import Faults, Kernel, State
from jaxmc.core.loop import Origin
from jaxmc.core.noise import Noise
from jaxmc.core.runner import Runner
from jaxmc.core.starts import Enclosed, Resumed, Start
from jaxmc.core.trees import pytree
from jaxmc.host.progress import Bar

MAX_TUNING_STEPS = 2**31 - 1
RESTARTS = "chains that had fallen far behind in burn-in were restarted from others"
_ROUNDS = (1000, 2000, 4000, 8000, 16_000, 32_000)
_RESCUES = 0.5, 0.6, 0.7  # shares of a round: late, so that every mode has its chains
_SIGMAS = 5.5


class Tuned(NamedTuple):
    kernel: Kernel
    origin: Resumed | None  # where the chains have got to; None if they were tuned before a resume
    steps: int
    drifting: Array  # whether their log-density was still rising or falling
    restarts: Array


def tune(
    kernel: Kernel, start: Start, noise: Noise, steps: int | None, progress: bool | None, job: Job
) -> Tuned:
    """Adapt for a number of steps or, given None, in ever longer rounds until the chains settle."""
    kernel, reached = refreshed(kernel), []

    def adapt() -> tuple[Any, ...]:
        origin: Origin = Enclosed(start)
        done, earlier = 0, None
        for length in _ROUNDS if steps is None else [steps]:
            runner = Runner(_Adapting(kernel, done, length), origin, noise.at(done), job=job)
            if earlier:
                earlier.retire()
            with Bar("adapting", length, progress) as bar:
                runner.advance(length, bar)
            burning = runner.carry.state
            done, drifting = done + length, _drifts(cast(_Adapting, runner.kernel).inner, burning)
            if runner.traced or not job.journal.recall(partial(bool, drifting)):
                break
            origin, earlier = Resumed(burning, runner.faults, start.chains), runner
        reached.append(Resumed(burning.state, runner.faults, start.chains))
        tuning, *figures = released((burning.tuning, drifting, burning.restarts))
        return jax.tree.leaves(tuning), done, *figures

    leaves, done, drifting, restarts = job.journal.recall(adapt)
    first = jax.eval_shape(_first_tuning, kernel, start, noise)
    tuning = jax.tree.unflatten(jax.tree.structure(first), map(jnp.asarray, leaves))
    return Tuned(
        kernel.tuned(tuning), next(iter(reached), None), done, drifting, jnp.asarray(restarts)
    )


def first_kernel(kernel: Kernel, start: Start, noise: Noise) -> Kernel:
    """The kernel that takes the first step."""
    return kernel.tuned(_first_tuning(kernel, start, noise)) if kernel.adapts() else kernel


@jax.jit
def _first_tuning(kernel: Kernel, start: Start, noise: Noise) -> Any:
    return kernel.first_tuning(start.build(kernel, noise)[0])


@pytree
class _Burning:
    state: State
    tuning: Any
    steps: Array
    marked: Array  # each chain's energy at the round's last rescue
    restarts: Array


@pytree
class _Adapting(Kernel):
    inner: Kernel
    first: int
    length: int

    def enclose(self, state: State) -> _Burning:
        tuning, energy = self.inner.first_tuning(state), _energy(self.inner, state)
        return _Burning(state, tuning, jnp.int32(0), energy, jnp.zeros_like(energy, np.int32))

    def step(self, noise: Noise, burning: _Burning) -> tuple[_Burning, dict[str, Array]]:
        state, info = self.inner.tuned(burning.tuning).step(noise, burning.state)
        time = burning.steps - self.first
        progress = time.astype(float) / jnp.asarray(self.length, float)
        tuning = self.inner.retune(burning.tuning, state, info, progress)
        moved = _Burning(state, tuning, burning.steps + 1, burning.marked, burning.restarts)
        due = (jnp.asarray(self.length, float) * jnp.array(_RESCUES)).astype(time.dtype) == time
        return lax.cond(due.any(), self._rescue, lambda same, _: same, moved, due[-1]), {}

    def _rescue(self, burning: _Burning, last: Array) -> _Burning:
        """Steps that suit most chains can be useless to those still far away, which would stay."""
        kernel, state = self.inner, burning.state
        energy, positions = _energy(kernel, state), kernel.positions(state)
        # A mode this low has no weight, even if it is 1,000 times as wide in every coordinate.
        lost = energy > jnp.median(energy) + 20 + 7 * _coordinates(kernel, state)
        donors = jnp.argsort(lost)[jnp.arange(len(lost)) % jnp.count_nonzero(~lost)]
        copies = jax.tree.map(lambda x: x[donors], positions)
        state = kernel.select_chains(lost, kernel.restore(copies, kernel.hidden_part(state)), state)
        return dataclasses.replace(
            burning,
            state=state,
            marked=jnp.where(last, energy, burning.marked),
            restarts=burning.restarts + lost.astype(np.int32),
        )

    def faults(self, burning: _Burning) -> Faults:
        return self.inner.faults(burning.state)


@jax.jit
@unpadding
def _drifts(kernel: Kernel, burning: _Burning) -> Array:
    """A sign test on the change since the last rescue or, for few chains, a huge fall."""
    change = _energy(kernel, burning.state) - burning.marked
    signs = jnp.sign(change).astype(np.float32)
    together = jnp.abs(signs.sum()) > _SIGMAS * jnp.abs(signs).sum() ** 0.5
    return together | (jnp.median(change) < -20 - 7 * _coordinates(kernel, burning.state))


def _energy(kernel: Kernel, state: State) -> Array:
    energy = kernel.energy_of(state)
    if energy is None:
        raise TypeError("a kernel that adapts must define energy_of(state)")
    return energy


def _coordinates(kernel: Kernel, state: State) -> int:
    return sum(x[0].size for x in jax.tree.leaves(kernel.positions(state)))
