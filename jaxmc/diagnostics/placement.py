"""Where scouts are sent."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core.kernel import Kernel, Position, State
from jaxmc.core.noise import Noise
from jaxmc.core.positions import unpack
from jaxmc.core.starts import Resumed
from jaxmc.core.trees import pytree
from jaxmc.diagnostics.climb import Climb, Search
from jaxmc.diagnostics.setting import SCOUTS, Purpose, Setting
from jaxmc.kernels.combinators import Cycle

_RADII = np.repeat([2.0, 4, 8, 16, 32, 64, 256, 1024], SCOUTS // 8)  # in spreads of the chains
_SURVEYED_RADII, _SURVEY_STEPS = np.geomspace(2, 8192, SCOUTS), 2048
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
    labels = _dispersed(kernel, noise.fork(0), some)
    if labels is None and not all(real) and (beta := kernel.own_beta()) is not None:
        # The kernel's own moves are all that is known of a discrete space.
        state = _init(kernel, some)
        for label, factor in enumerate((_HOT, _COLD), 1):
            quiet = _Quiet(kernel.at_beta(beta * factor))
            state = _run(setting, quiet, state, noise.fork(label), _HEATED_STEPS)
        labels = unpack(kernel, state)
    if labels is not None:
        yield Party(labels)
    if not any(real):
        return

    climb = Climb.around(kernel, late, some, tuple(real))
    search = _begin(climb, noise.fork(3), _RADII, 0)
    if jax.eval_shape(_energy, kernel, some) is not None:
        yield (party := _climbed(setting, climb, search, noise.fork(4)))
        survey = _begin(climb, noise.fork(5), _SURVEYED_RADII, _SURVEY_STEPS)
        yield _climbed(setting, climb, survey, noise.fork(6))
        if labels is not None:  # another mode may need other labels and other reals at once
            relabelled = dataclasses.replace(climb, template=labels)
            yield _climbed(setting, relabelled, search, noise.fork(7))
    else:
        yield (party := Party(_review(climb, search)[0], settled=False))
    if isinstance(kernel, Cycle) and not all(real):
        # A scan may redraw the scattered entries before the others have seen them.
        backward = _Quiet(dataclasses.replace(kernel, sequence=kernel.sequence[::-1]))
        state = _run(setting, backward, _init(kernel, party.positions), noise.fork(8), 1)
        yield party._replace(positions=unpack(kernel, state))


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
    runner = setting.runner(kernel, Resumed(state, {}, SCOUTS), noise)
    with setting.bar("placing scouts", steps) as bar:
        runner.advance(steps, bar)
    return runner.carry.state


@pytree
class _Quiet(Kernel):
    """A kernel whose faults don't count, since its chains are far from the target on purpose."""

    inner: Kernel

    def step(self, noise: Noise, state: State) -> tuple[State, dict[str, Array]]:
        return self.inner.step(noise, state)[0], {}


def _climbed(setting: Setting, climb: Climb, search: Search, noise: Noise) -> Party:
    runner = setting.runner(climb, Resumed(search, {}, SCOUTS), noise)
    with setting.bar("placing scouts", _CLIMBS * climb.free - int(search.time)) as bar:
        runner.advance(-int(search.time), bar)
        for _ in range(_CLIMBS):
            runner.advance(climb.free, bar)
            positions, worthy, arrived = _review(climb, runner.carry.state)
            if arrived:
                break
    return Party(positions, np.asarray(worthy))
