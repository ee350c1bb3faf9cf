"""Where scouts are sent."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core.kernel import Kernel, Position, State
from jaxmc.core.noise import Noise
from jaxmc.core.runner import Runner
from jaxmc.core.sampling import unpack
from jaxmc.core.starts import Resumed
from jaxmc.core.trees import pytree
from jaxmc.diagnostics.climb import Climb
from jaxmc.diagnostics.setting import SCOUTS, Purpose, Setting

_HEATED_STEPS = 2048
_CLIMBS = 5  # times the steps before scouts are pulled toward the centre
_HOT, _COLD = 1e-6, 1e3  # times the kernel's beta


class Party(NamedTuple):
    positions: Position
    worthy: np.ndarray | bool = True  # which of them to send
    settled: bool = True  # whether they have had the chance to get near a mode


def take(positions: Position, first: int, count: int) -> Position:
    return jax.tree.map(lambda x: x[np.arange(first, first + count) % len(x)], positions)


def place(setting: Setting, late: Position) -> Iterator[Party]:
    kernel, noise, some = setting.kernel, setting.noise(Purpose.SCOUTS), take(late, 0, SCOUTS)
    real = list(map(_is_real, jax.tree.leaves(late)))
    dispersed = _dispersed(kernel, noise.fork(0), some)
    if dispersed is not None:
        yield Party(dispersed)
    elif not all(real) and (beta := kernel.own_beta()) is not None:
        # The kernel's own moves are all that is known of a discrete space.
        state = _init(kernel, some)
        for label, factor in enumerate((_HOT, _COLD), 1):
            quiet = _Quiet(kernel.at_beta(beta * factor))
            state = _run(setting, quiet, state, noise.fork(label), _HEATED_STEPS)
        yield Party(unpack(kernel, state))
    if any(real):
        yield _scattered(setting, Climb.around(kernel, late, some, tuple(real)), noise.fork(3))


def _is_real(values: np.ndarray) -> bool:
    """Floats that vary among whole numbers are taken for a discrete space."""
    if not jnp.issubdtype(values.dtype, np.floating):
        return False
    return bool(np.any(values != np.rint(values)) or np.all(values == values[0]))


_init = jax.jit(lambda kernel, positions: kernel.init(positions))
_dispersed = jax.jit(lambda kernel, noise, positions: kernel.dispersed(noise, positions))
_energy = jax.jit(lambda kernel, positions: kernel.energy_of(kernel.init(positions)))
_begin, _review = jax.jit(Climb.begin), jax.jit(Climb.review)


def _run(setting: Setting, kernel: Kernel, state: State, noise: Noise, steps: int) -> State:
    runner = Runner(kernel, Resumed(state, {}, SCOUTS), noise)
    with setting.bar("placing scouts", steps) as bar:
        runner.advance(steps, bar)
    return runner.carry.state


@pytree
class _Quiet(Kernel):
    """A kernel whose faults don't count, since its chains are far from the target on purpose."""

    inner: Kernel

    def step(self, noise: Noise, state: State) -> tuple[State, dict[str, Array]]:
        return self.inner.step(noise, state)[0], {}


def _scattered(setting: Setting, climb: Climb, noise: Noise) -> Party:
    search = _begin(climb, noise.fork(0))
    if jax.eval_shape(_energy, climb.inner, climb.template) is None:
        return Party(_review(climb, search)[0], settled=False)
    runner = Runner(climb, Resumed(search, {}, SCOUTS), noise)
    with setting.bar("placing scouts", _CLIMBS * climb.free) as bar:
        for _ in range(_CLIMBS):
            runner.advance(climb.free, bar)
            positions, worthy, arrived = _review(climb, runner.carry.state)
            if arrived:
                break
    return Party(positions, np.asarray(worthy))
