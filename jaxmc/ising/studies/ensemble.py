"""Chains from ordered and random starts, moved on stretch by stretch under one compilation."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core.kernel import Kernel, State
from jaxmc.core.loop import Plan
from jaxmc.core.noise import Noise
from jaxmc.core.observers import Observer, measure
from jaxmc.core.runner import Runner
from jaxmc.core.starts import Resumed
from jaxmc.core.trees import pytree
from jaxmc.core.xla import tuned_jit
from jaxmc.host.progress import Bar
from jaxmc.ising.base import IsingKernel
from jaxmc.ising.clusters import Houdayer
from jaxmc.ising.packed import Packed
from jaxmc.ising.single import Glauber
from jaxmc.ising.studies import readings
from jaxmc.ising.studies.limbs import Limbs
from jaxmc.ising.studies.traits import Traits
from jaxmc.kernels.tempering import Tempering, every_beta

RANDOM, TOP, BOTTOM, TILTED = range(4)
_RING_VALUES, _LONGEST_RING = 2**19, 256


def roles_of(chains: int, disordered: int = RANDOM) -> np.ndarray:
    return np.resize(np.array([disordered, TOP, disordered, BOTTOM], np.int32), chains)


def inner_of(kernel: Kernel) -> IsingKernel:
    inner = kernel.inner if isinstance(kernel, Tempering) else kernel
    if not isinstance(inner, IsingKernel):
        raise TypeError(
            "kernel must be an Ising kernel, such as ising.wolff(model, beta), or "
            f"parallel_tempering of one; got {type(inner).__name__}"
        )
    return inner


@pytree
class Starts:
    """The origin with each chain at `top`, at its opposite or at random spins, by its role.

    A tilted chain has half of its spins at `top`, and the rest at random.
    """

    top: Any
    roles: Any

    @property
    def chains(self) -> int:
        return len(self.roles)

    def build(self, kernel: Kernel, noise: Noise) -> tuple[State, dict[str, Array]]:
        inner = inner_of(kernel)
        model = inner.model
        random, half = (
            inner.packed(inner.named_start("random", each.for_start(), self.chains))
            for each in (noise, noise.fork(0))
        )

        def ordered(spins: Array) -> Packed:
            held = (
                spins if model.clamped is None else jnp.where(model.clamped, model.clamped, spins)
            )
            return Packed.repeat(model.layout, random.seating, held)

        top = ordered(self.top)
        tilted = top.map(lambda a, b, chosen: a & chosen | b & ~chosen, random, half)
        ends = top.where(self.roles == TOP, ordered(-self.top))
        ends = tilted.where(self.roles == TILTED, ends)
        state = inner.enclose(random.where(self.roles == RANDOM, ends))
        return kernel.enclose(state) if isinstance(kernel, Tempering) else state, {}


_first_state = jax.jit(lambda starts, kernel, noise: starts.build(kernel, noise)[0])
_handed_over = jax.jit(lambda old, new, state: new.enclose(old.packed(state)))
_look = tuned_jit(measure)


class Ensemble:
    """Steps are counted in sweeps for Glauber dynamics. Betas are in falling order."""

    def __init__(
        self, kernel: Kernel, traits: Traits, roles: np.ndarray, noise: Noise, bar: Bar
    ) -> None:
        self.traits, self.roles, self.steps, self._bar = traits, roles, 0, bar
        self.betas = np.atleast_1d(np.asarray(getattr(kernel, "betas", inner_of(kernel).beta)))
        copies = len(roles) * len(self.betas) * int(np.prod(traits.model.batch))
        self._ring = min(1 << max(_RING_VALUES // copies, 1).bit_length() - 1, _LONGEST_RING)
        self.kernel = kernel
        limbs = Limbs(traits, float(self.betas.max()))
        self.resolution = readings.resolution(traits, limbs)
        self._plan = Plan([self._at_each_beta(readings.observer(traits, limbs))], self._ring)
        self._resume(kernel, _first_state(Starts(traits.top, roles), kernel, noise), noise)

    def _at_each_beta(self, observer: Observer) -> Observer:
        return every_beta(observer) if isinstance(self.kernel, Tempering) else observer

    def _resume(self, kernel: Kernel, state: State, noise: Noise) -> None:
        self._stride = self.traits.model.sites if isinstance(inner_of(kernel), Glauber) else 1
        origin = Resumed(state, {}, len(self.roles))
        self._runner = Runner(kernel, origin, noise, self._plan, self._stride, self._stride)
        self.kernel = kernel

    @property
    def state(self) -> State:
        return self._runner.carry.state

    @property
    def exchanging(self) -> bool:
        """Whether two replicas trade spins. Then only their mean shows how slowly they move."""
        return isinstance(inner_of(self.kernel), Houdayer)

    def switch(self, kernel: Kernel) -> None:
        """Go on from the same spins with another kernel."""
        self._resume(
            kernel, _handed_over(self.kernel, kernel, self.state), self._runner.carry.noise
        )

    def skip(self, steps: int) -> None:
        self._runner.advance(steps * self._stride, self._bar)
        self.steps += steps

    def draws(self, steps: int) -> Iterator[dict[str, np.ndarray]]:
        """Take steps, and give their readings in pieces. The runner's store serves as a ring."""
        while steps:
            first = self._runner.steps // self._stride % self._ring
            count = min(steps, self._ring - first)
            self.skip(count)
            store: Any = self._runner.carry.observed.kept
            piece = {k: np.asarray(x)[:, first : first + count] for k, x in store.draws[0].items()}
            found = readings.totals(self.traits, piece, len(self.betas))
            del piece  # a view would keep the runner from reusing the store's memory
            yield found
            steps -= count

    def look(self, observers: dict[str, Observer]) -> dict[str, np.ndarray]:
        """Values for the present state, shaped (chain, beta, sample, ...)."""
        values = _look()(self.kernel, self.state, list(map(self._at_each_beta, observers.values())))
        samples, tempered = self.traits.model.samples, isinstance(self.kernel, Tempering)
        shape, axes = (len(self.roles), len(self.betas), samples or 1), 1 + tempered + bool(samples)
        arrays = (np.asarray(x, np.float64).reshape(shape + x.shape[axes:]) for x in values)
        return dict(zip(observers, arrays, strict=True))

    def info(self) -> dict[str, np.ndarray]:
        """Per chain, the averages of what the kernel has reported since it took over."""
        draws = self._runner.steps // self._stride
        return {name: np.asarray(x) / draws for name, x in self._runner.carry.info.sums().items()}

    def snapshot(self, beta: int) -> Callable[[], np.ndarray]:
        """A getter for the first copy's spins. The chains must not move again."""
        inner, state = inner_of(self.kernel), self.state
        tempered = isinstance(self.kernel, Tempering)

        def spins() -> np.ndarray:
            own = jax.tree.map(lambda x: np.asarray(x)[beta], state.replicas) if tempered else state
            parts = [np.asarray(part)[0, :, 0] for part in inner.packed(own).parts]
            up = np.concatenate(parts)[np.asarray(inner.model.layout.row_of_site)] & 1
            return (2 * up.astype(np.int8) - 1).reshape(inner.model.shape)

        return spins
