"""Annealing a combinatorial problem in rounds of doubling length, until the answer has settled."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, TypedDict

import jax
import numpy as np
from jax import Array

from jaxmc.core.kernel import Kernel, State
from jaxmc.core.noise import Noise
from jaxmc.core.starts import resolve_start
from jaxmc.host.checks import MAX_CHAINS, check_untraced, whole
from jaxmc.host.interrupt import deferred_interrupt
from jaxmc.host.text import counted
from jaxmc.optimize.furnace import Budget, Furnace
from jaxmc.optimize.schedules import Schedule

Stop = Literal["settled", "target", "budget", "interrupted", "trivial"]

# Work is counted, not timed, so that a key fixes the result. A unit is about 1 ns on two cores.
_LEAST_WORK, _MOST_WORK = 1e8, 24e9
_SWEEP_OVERHEAD = 1e4
_FIRST_ROUND, _FIRST_WORK = 64, 4e8
_STEADY_ROUNDS = 3
_HOST_WORK = 2**22  # for one round's candidates
_FEW_CANDIDATES = 8
_THIN = 16
_GRACE = 0.25  # seconds after Ctrl-C, since chains that are still hot hold nothing of worth
_ROUNDING = 2.0**-49  # of sums in float64


class Effort(TypedDict, total=False):
    """The options of every solver."""

    sweeps: int | None
    seconds: float | None
    target: float | None
    chains: int | None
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


class Round(NamedTuple):
    sweeps: int
    value: float
    hits: int  # chains that ended as low as the round's best


@dataclass(frozen=True, eq=False, repr=False)
class Solved:
    """The best answer that was found. Annealing doesn't prove that there is no better one.

    Attributes:
        problem: What `value` measures.
        value: Computed from the input and `solution`, in integers or float64.
        solution: One boolean per vertex, or for a QUBO one 0 or 1 per variable.
        stopped: "settled" (found again and again), "target", "budget", "interrupted", or
            "trivial" if nothing was left to anneal.
        chains: Chains in each round.
        rounds: The sweeps, the best value and the chains that had it, for each anneal.
        seconds: The time of the call.
    """

    problem: str
    value: float
    solution: np.ndarray
    stopped: Stop
    chains: int
    rounds: tuple[Round, ...]
    seconds: float

    @property
    def members(self) -> np.ndarray:
        """The numbers of the vertices or variables that are set in `solution`."""
        return np.flatnonzero(self.solution)

    @property
    def sweeps(self) -> int:
        return sum(each.sweeps for each in self.rounds)

    @property
    def hits(self) -> int:
        """How many chains found `value`, over all rounds."""
        return _hits(self.rounds, self.value)

    @property
    def interrupted(self) -> bool:
        return self.stopped == "interrupted"

    def to_dict(self) -> dict[str, Any]:
        names = "problem value solution stopped interrupted hits chains sweeps rounds seconds"
        return {name: getattr(self, name) for name in names.split()}

    def __repr__(self) -> str:
        head = f"{self.problem}: {self.value:{',' if isinstance(self.value, int) else ',.15g'}}"
        if not self.rounds:
            return f"{head} (nothing was left to anneal)"
        ending = {
            "settled": "longer rounds found nothing better",
            "target": "the target was reached",
            "budget": "the budget ran out, and more sweeps or seconds may do better",
            "interrupted": "interrupted",
        }[self.stopped]
        return (
            f"{head} (not proven optimal)\nFound by {self.hits:,} of "
            f"{counted(self.chains * len(self.rounds), 'run')} in {self.seconds:.3g} s: {ending}"
        )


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
        progress: bool | None = None,
    ) -> None:
        check_untraced("a solver", key)
        self._budget, self._noise = Budget.of(sweeps, seconds, target), Noise.from_key(key)
        self._chains = None if chains is None else whole("chains", chains, 1, MAX_CHAINS)
        self._progress = progress

    def solve(self, problem: Problem) -> Solved:
        rounds: list[Round] = []
        stopped: Stop = "trivial"
        chains = 0
        if problem.sites:
            chains = self._chains or problem.chains()
            with deferred_interrupt() as interrupt:
                start = resolve_start(None, None, chains)
                furnace = Furnace(problem.kernel(), start, self._noise, interrupt)
                value, solution, stopped = self._anneal(problem, furnace, rounds)
        else:
            value, solution = problem.finish(np.zeros((0, 1), bool))
        seconds = time.perf_counter() - self._budget.began
        return Solved(problem.name, value, solution, stopped, chains, tuple(rounds), seconds)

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
            if furnace.interrupt.is_set():
                return *best, "interrupted"
            if furnace.reached(goal):  # only by rounding, which has cut this round short
                goal = -math.inf
            elif single or (length and steps < length) or time.perf_counter() > deadline:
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
    lowest, last = np.asarray(cooled.lowest), np.asarray(cooled.energy)
    ties = np.isclose(lowest, lowest.min(), rtol=4 * np.finfo(lowest.dtype).eps, atol=0).sum()
    most = min(max(_HOST_WORK // problem.size, 2), furnace.chains)
    count = min(max(ties, _FEW_CANDIDATES), most)
    pairs = (cooled.best, lowest), (cooled.state, last)
    chosen = [
        np.asarray(_positions_of(furnace.kernel, state, np.argsort(energy, kind="stable")[:most]))
        for state, energy in pairs
    ]
    bits = np.concatenate([positions[:count] for positions in chosen]).T > 0
    bits, energies = problem.polish(np.ascontiguousarray(bits))
    real = np.isclose(energies[: min(ties, count)], energies.min(), rtol=_ROUNDING, atol=0)
    few = np.argsort(energies, kind="stable")[: 2 * _FEW_CANDIDATES]
    return bits[:, few], max(round(ties * real.mean()), 1)


@jax.jit
def _positions_of(kernel: Kernel, state: State, chains: Array) -> Array:
    return kernel.positions(state)[chains]


def _hits(rounds: Sequence[Round], value: float) -> int:
    rounding = 0 if isinstance(value, int) else _ROUNDING
    return sum(each.hits for each in rounds if math.isclose(each.value, value, rel_tol=rounding))


def _settled(rounds: list[Round], value: float, chains: int) -> bool:
    steady = all(_hits([each], value) for each in rounds[-_STEADY_ROUNDS:])
    return len(rounds) >= _STEADY_ROUNDS and steady and 2 * _hits(rounds, value) >= chains
