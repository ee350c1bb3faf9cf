"""Simulated annealing for any kernel that has a beta."""

import math
import time
from functools import partial
from typing import Any

import numpy as np
from jax import Array

from jaxmc.core.devices.choice import Devices
from jaxmc.core.devices.fetching import fetched
from jaxmc.core.faults import warn_of
from jaxmc.core.kernel import Kernel, Position, check_kernel
from jaxmc.core.noise import Noise
from jaxmc.core.positions import positions_of
from jaxmc.core.run import known
from jaxmc.core.starts import resolve_start
from jaxmc.host.checks import check_untraced, whole
from jaxmc.ising import Model
from jaxmc.optimize import schedules
from jaxmc.optimize.annealed import Annealed
from jaxmc.optimize.furnace import MAX_SWEEPS, Budget, Furnace, chosen_positions

_CHAINS, _SWEEPS = 256, 1000
_PILOT_STEPS = 32
_ENDS = np.array([0.0, 1.0])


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
    mesh: Any = None,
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
        mesh: The devices, as for `jaxmc.sample`.
        progress: Whether to show a bar. By default, on a terminal and for slow runs.

    >>> import jax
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
    settings = {"thin": thin, "the schedule": rise and rise(_ENDS).tolist()}
    with Furnace.lit(kernel, origin, noise, Devices.of(mesh), budget, settings) as furnace:
        rise = rise or _default_schedule(kernel, furnace)
        first, last = rise(_ENDS).tolist()
        goal = -math.inf if budget.target is None else budget.target
        steps = furnace.cool(rise, budget.sweeps, budget.deadline(), goal, thin, progress)
        warn_of(furnace.runner.rejections())
        energies, best = fetched(furnace.cooled.lowest), (furnace.kernel, furnace.cooled.best)
        solution: Any = partial(chosen_positions, *best, energies.argmin())
        if furnace.cluster.joined:  # so that one process may read it alone
            solution = partial(known, solution())
        return Annealed(
            energies=energies,
            sweeps=steps,
            seconds=furnace.cluster.agreed(time.perf_counter() - budget.began),
            betas=(first, last),
            interrupted=furnace.interrupted(),
            devices=furnace.runner.devices.names,
            _positions=partial(positions_of, *best),
            _solution=solution,
        )


def _default_schedule(kernel: Kernel, furnace: Furnace) -> schedules.Schedule:
    """From an Ising model's terms, and for any other kernel from a short run at its own beta."""
    model = getattr(kernel, "model", None)
    if isinstance(model, Model) and len(model.edges):
        terms = (np.asarray(x, float) for x in (model.weights, model.fields))
        return schedules.for_couplings(np.asarray(model.edges), *terms)
    beta = float(np.asarray(kernel.own_beta())) or 1.0
    energies = [np.array(fetched(furnace.cooled.energy))]
    for _ in range(_PILOT_STEPS):
        furnace.take(np.array([beta]), np.zeros(1), np.ones(1, bool))
        energies.append(np.array(fetched(furnace.cooled.energy)))
    furnace.restart()
    return schedules.for_energies(np.stack(energies), beta)
