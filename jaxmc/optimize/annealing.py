"""Simulated annealing for any kernel that has a beta."""

import math
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxmc.core.faults import warn_of
from jaxmc.core.kernel import Kernel, Position, State, check_kernel
from jaxmc.core.noise import Noise
from jaxmc.core.positions import unpack
from jaxmc.core.starts import resolve_start
from jaxmc.host.checks import check_untraced, whole
from jaxmc.host.interrupt import deferred_interrupt
from jaxmc.host.text import counted
from jaxmc.ising import Model
from jaxmc.optimize import schedules
from jaxmc.optimize.furnace import MAX_SWEEPS, Budget, Furnace

_CHAINS, _SWEEPS = 256, 1000
_PILOT_STEPS = 32


@dataclass(frozen=True, eq=False, repr=False)
class Annealed:
    """The lowest state that each chain has visited.

    Attributes:
        energies: Per chain, its lowest energy. For a log-density that is minus its highest.
        sweeps: The steps that were taken.
        seconds: The time of the call.
        betas: The first and the last beta of the schedule.
        interrupted: Whether Ctrl-C ended the run.
    """

    energies: np.ndarray
    sweeps: int
    seconds: float
    betas: tuple[float, float]
    interrupted: bool
    _kernel: Kernel
    _best: State

    @cached_property
    def positions(self) -> Position:
        """Per chain, the position at its lowest energy."""
        return unpack(self._kernel, self._best)

    @property
    def value(self) -> float:
        """The lowest energy of all."""
        return float(self.energies.min())

    @property
    def solution(self) -> Position:
        """The position that has it."""
        return jax.tree.map(
            lambda x: np.array(np.asarray(x)[self.energies.argmin()]), self.positions
        )

    def __repr__(self) -> str:
        return (
            f"Lowest energy {self.value:.7g}, not proven optimal; the median of "
            f"{counted(len(self.energies), 'chain')} is {np.median(self.energies):.7g}\n"
            f"{'Interrupted after ' * self.interrupted}{counted(self.sweeps, 'sweep')} in "
            f"{self.seconds:.3g} s, on a schedule from beta = {self.betas[0]:.3g} to "
            f"{self.betas[1]:.3g}"
        )


def anneal(
    key: Array,
    kernel: Kernel,
    start: Any = None,
    *,
    starts: Position = None,
    chains: int | None = None,
    sweeps: int | None = None,
    seconds: float | None = None,
    schedule: Any = None,
    target: float | None = None,
    thin: int = 1,
    progress: bool | None = None,
) -> Annealed:
    """Run chains on exp(-beta E) while beta rises, and keep the lowest state that each visits.

    Another key, budget or schedule doesn't recompile. Ctrl-C returns the best so far.

    Args:
        key: A JAX key. It fixes the result, unless there is a limit in seconds.
        kernel: Any kernel with a beta. One that adapts does so all along.
        start: As for `jaxmc.sample`.
        starts: Instead of `start`, one position per chain.
        chains: How many chains. By default 256, or as many as `starts` holds.
        sweeps: Steps of the kernel. By default 1,000, or as many as fit in `seconds`.
        seconds: Finish cooling within this time.
        schedule: A function from the step (0 to sweeps - 1) to beta, such as an optax schedule;
            or a first and a last beta, for a geometric rise. By default, scaled to the problem.
        target: Stop once a chain's energy is this low.
        thin: Compare with the best after every `thin`-th step, and after the last.
        progress: Whether to show a bar. By default, on a terminal and for slow runs.

    >>> import jaxmc
    >>> kernel = jaxmc.random_walk(lambda x: -((x - 3) ** 2), scale=1.0)
    >>> print(f"{anneal(jax.random.key(0), kernel, start=0.0).solution:.3f}")
    3.000
    """
    check_untraced("anneal", (key, kernel, start, starts))
    budget = Budget.of(_SWEEPS if sweeps is None and seconds is None else sweeps, seconds, target)
    noise, thin = Noise.from_key(key), whole("thin", thin, 1, MAX_SWEEPS)
    check_kernel(kernel)
    if kernel.own_beta() is None:
        raise TypeError("annealing needs a kernel with a beta, and this one has none")
    origin = resolve_start(start, starts, _CHAINS if chains is None and starts is None else chains)
    rise = None if schedule is None else schedules.given(schedule, budget.sweeps)
    with deferred_interrupt() as interrupt:
        furnace = Furnace(kernel, origin, noise, interrupt)
        rise = rise or _default_schedule(furnace)
        first, last = rise(np.array([0.0, 1.0])).tolist()
        goal = -math.inf if budget.target is None else budget.target
        steps = furnace.cool(rise, budget.sweeps, budget.deadline(), goal, thin, progress)
        warn_of(furnace.runner.rejections())
    return Annealed(
        energies=np.asarray(furnace.cooled.lowest),
        sweeps=steps,
        seconds=time.perf_counter() - budget.began,
        betas=(first, last),
        interrupted=interrupt.is_set(),
        _kernel=furnace.kernel,
        _best=furnace.cooled.best,
    )


def _default_schedule(furnace: Furnace) -> schedules.Schedule:
    """From an Ising model's terms, and for any other kernel from a short run at its own beta."""
    model = getattr(furnace.kernel, "model", None)
    if isinstance(model, Model) and len(model.edges):
        terms = (np.asarray(x, float) for x in (model.weights, model.fields))
        return schedules.for_couplings(np.asarray(model.edges), *terms)
    beta = float(np.asarray(furnace.kernel.own_beta())) or 1.0
    energies = [np.array(furnace.cooled.energy)]
    for _ in range(_PILOT_STEPS):
        furnace.take(np.array([beta]), np.zeros(1), np.ones(1, bool))
        energies.append(np.array(furnace.cooled.energy))
    furnace.restart()
    return schedules.for_energies(np.stack(energies), beta)
