"""Annealing a combinatorial problem in rounds of doubling length, until the answer has settled."""

import math
import time
from typing import Any, Protocol, TypedDict

import numpy as np
from jax import Array

from jaxmc.core.devices.choice import Devices
from jaxmc.core.devices.fetching import fetched
from jaxmc.core.kernel import Kernel
from jaxmc.core.noise import Noise
from jaxmc.core.starts import resolve_start
from jaxmc.host.checks import MAX_CHAINS, check_untraced, whole
from jaxmc.optimize.furnace import Budget, Furnace, chosen_positions
from jaxmc.optimize.schedules import Schedule
from jaxmc.optimize.solved import ROUNDING, Round, Solved, Stop, hits_of

# Work is counted, not timed, so that a key fixes the result. A unit is about 1 ns on two cores.
_LEAST_WORK, _MOST_WORK = 1e8, 24e9
_SWEEP_OVERHEAD = 1e4
_FIRST_ROUND, _FIRST_WORK = 64, 4e8
_STEADY_ROUNDS = 3
_HOST_WORK = 2**22  # for one round's candidates
_FEW_CANDIDATES = 8
_THIN = 16
_GRACE = 0.25  # seconds after Ctrl-C, since chains that are still hot hold nothing of worth


class Effort(TypedDict, total=False):
    """The options of every solver."""

    sweeps: int | None
    seconds: float | None
    target: float | None
    chains: int | None
    mesh: Any
    progress: bool | None


class Problem(Protocol):
    """A value to be maximised, or minimised, over bits. Some may be decided without annealing."""

    name: str
    maximize: bool
    sites: int  # that are annealed
    size: int  # those sites, and two for each edge among them

    def kernel(self) -> Kernel: ...

    def schedule(self) -> Schedule: ...

    def chains(self) -> int:
        """The default: enough to fill the processor's vectors, unless long anneals matter more."""

    def work(self, chains: int) -> float:
        """For one sweep."""

    def energy_at(self, value: float) -> float:
        """An energy of the kernel at or below which a state has this value or a better one."""

    def polish(self, bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Candidates shaped (site, candidate) at their best, and what tells them apart in float64.

        That is their energy, or zeros if the kernel's own is exact.
        """

    def finish(self, bits: np.ndarray) -> tuple[float, np.ndarray]:
        """The best value and valid solution to be made of polished candidates."""


class Search:
    """One call of a solver. It is made first, so that the clock also covers the set-up."""

    def __init__(
        self,
        key: Array,
        *,
        sweeps: int | None = None,
        seconds: float | None = None,
        target: float | None = None,
        chains: int | None = None,
        mesh: Any = None,
        progress: bool | None = None,
    ) -> None:
        check_untraced("a solver", key)
        self._budget, self._noise = Budget.of(sweeps, seconds, target), Noise.from_key(key)
        self._chains = None if chains is None else whole("chains", chains, 1, MAX_CHAINS)
        self._devices, self._progress = Devices.of(mesh), progress

    def solve(self, problem: Problem) -> Solved:
        began = self._budget.began
        if not problem.sites:
            value, solution = problem.finish(np.zeros((0, 1), bool))
            seconds = self._devices.cluster.agreed(time.perf_counter() - began)
            return Solved(problem.name, value, solution, "trivial", 0, (), seconds)
        rounds: list[Round] = []
        start = resolve_start(None, None, chains := self._chains or problem.chains())
        settings = {"the problem": problem.name}
        inputs = problem.kernel(), start, self._noise, self._devices, self._budget, settings
        with Furnace.lit(*inputs) as furnace:
            outcome = self._anneal(problem, furnace, rounds)
            seconds = furnace.cluster.agreed(time.perf_counter() - began)
        devices = furnace.runner.devices.names
        return Solved(problem.name, *outcome, chains, tuple(rounds), seconds, devices)

    def _anneal(
        self, problem: Problem, furnace: Furnace, rounds: list[Round]
    ) -> tuple[float, np.ndarray, Stop]:
        sweeps, seconds, target, _ = self._budget
        schedule, sign = problem.schedule(), 1 if problem.maximize else -1
        goal = -math.inf if target is None else problem.energy_at(target)
        single = sweeps is not None or (seconds is not None and target is None)
        sweep_work = problem.work(furnace.chains) + _SWEEP_OVERHEAD
        # Short rounds show that a value has settled, but are seldom enough to reach a target.
        first = _FIRST_ROUND
        while target is not None and 2 * first <= min(problem.sites, _FIRST_WORK / sweep_work):
            first *= 2
        length = sweeps if single else first
        deadline, work = self._budget.deadline(), 0.0
        best: tuple[float, np.ndarray] | None = None
        while True:
            steps = furnace.cool(schedule, length, deadline, goal, _THIN, self._progress, _GRACE)
            bits, hits = _candidates(problem, furnace)
            value, solution = problem.finish(bits)
            rounds.append(Round(steps, value, hits))
            if best is None or sign * value > sign * best[0]:
                best = value, solution
            work += steps * sweep_work
            if target is not None and sign * value >= sign * target:
                return *best, "target"
            if furnace.interrupted():
                return *best, "interrupted"
            if furnace.reached(goal):  # only by rounding, which has cut this round short
                goal = -math.inf
            elif single or (length and steps < length) or furnace.is_past(deadline):
                return *best, "budget"
            elif (
                target is None and work >= _LEAST_WORK and _settled(rounds, best[0], furnace.chains)
            ):
                return *best, "settled"
            elif seconds is None and 2 * work > _MOST_WORK:
                return *best, "budget"
            else:
                length = 2 * steps
            furnace.restart()


def _candidates(problem: Problem, furnace: Furnace) -> tuple[np.ndarray, int]:
    """The bits of the lowest chains, and how many chains tie for the lowest.

    Terms too small to show in a float32 energy make false ties, so the host looks at as many of
    the tied chains as it can afford. Last states are candidates too: such terms have frozen there.
    """
    cooled = furnace.cooled
    lowest, last = fetched((cooled.lowest, cooled.energy))
    ties = np.isclose(lowest, lowest.min(), rtol=4 * np.finfo(lowest.dtype).eps, atol=0).sum()
    most = min(max(_HOST_WORK // problem.size, 2), furnace.chains)
    count = min(max(ties, _FEW_CANDIDATES), most)
    pairs = (cooled.best, lowest), (cooled.state, last)
    chosen = [
        chosen_positions(furnace.kernel, state, np.argsort(energy, kind="stable")[:most])
        for state, energy in pairs
    ]
    bits = np.concatenate([positions[:count] for positions in chosen]).T > 0
    bits, energies = problem.polish(np.ascontiguousarray(bits))
    real = np.isclose(energies[: min(ties, count)], energies.min(), rtol=ROUNDING, atol=0)
    few = np.argsort(energies, kind="stable")[: 2 * _FEW_CANDIDATES]
    return bits[:, few], max(round(ties * real.mean()), 1)


def _settled(rounds: list[Round], value: float, chains: int) -> bool:
    steady = all(hits_of([each], value) for each in rounds[-_STEADY_ROUNDS:])
    return len(rounds) >= _STEADY_ROUNDS and steady and 2 * hits_of(rounds, value) >= chains
