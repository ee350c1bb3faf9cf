"""Running a walk for its statistics: in strides on Z^d, and elsewhere step by step."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core.kernel import State
from jaxmc.core.noise import Noise
from jaxmc.core.runner import Runner
from jaxmc.core.starts import Enclosed, Start, resolve_start
from jaxmc.host.checks import MAX_CHAINS, fraction, is_traced, whole
from jaxmc.host.progress import Bar
from jaxmc.walks.base import Walk
from jaxmc.walks.strides import Offset, Strides
from jaxmc.walks.subject import Subject, state_at
from jaxmc.walks.watching import Visits

MAX_STEPS = 2**30  # so that counts, and distances from a target within reach, fit in 32 bits
MOST_TIMES = 1024
_MOST_AXES = 128  # strides do work for every axis, also for those that rest

Target = np.ndarray | Callable[[Any], Any]


@dataclass(frozen=True)
class Simulation:
    subject: Subject
    noise: Noise
    chains: int
    steps: int
    confidence: float
    progress: bool | None

    @classmethod
    def of(
        cls,
        key: Array,
        walk: Any,
        start: Any,
        chains: Any,
        steps: Any,
        confidence: Any,
        progress: bool | None,
    ) -> Self:
        """From a user's arguments."""
        if is_traced(noise := Noise.from_key(key)):
            raise TypeError("a walk's statistics are found on the host: ask outside jit and vmap")
        chains, steps = whole("chains", chains, 1, MAX_CHAINS), whole("steps", steps, 1, MAX_STEPS)
        confidence = fraction("confidence", confidence)
        return cls(Subject.of(walk, start), noise, chains, steps, confidence, progress)

    def visits(self, target: Target) -> tuple[np.ndarray, np.ndarray]:
        """Per chain, the first step that ends in the target or else inf, and how many do."""
        walk = self.subject.walk
        if self._in_strides and not callable(target):
            offset = self.subject.start.astype(np.int64) - target
            if np.abs(offset).max() > min(self.steps, MAX_STEPS - 1):
                return np.full(self.chains, np.inf), np.zeros(self.chains, np.int64)
            [(_, _, counts)] = self._strides(offset, np.array([self.steps]), watching=True)
        else:
            test, mark = (target, None) if callable(target) else (None, state_at(walk, target))
            runner = Runner(Visits.of(walk, test, mark), Enclosed(self._start), self.noise)
            with Bar("walking", self.steps, self.progress) as bar:
                runner.advance(self.steps, bar)
            counts = runner.carry.state[0]
        missed, visits = (np.asarray(each).astype(np.int64) for each in counts)
        return np.where(visits > 0, missed + 1, np.inf), visits

    def squared_distances(self, times: np.ndarray) -> Iterator[np.ndarray]:
        """At each of some rising times after 0, every chain's from the start."""
        walk = self.subject.walk
        if self._in_strides:
            for _, points, _ in self._strides(0 * self.subject.start, times, watching=False):
                yield np.square(np.asarray(points), dtype=np.float64).sum(axis=0)
            return
        runner, home = Runner(walk, self._start, self.noise), state_at(walk, self.subject.start)
        with Bar("walking", self.steps, self.progress) as bar:
            for time in times.tolist():
                runner.advance(time - runner.steps, bar)
                yield np.asarray(_squared(runner.kernel, home, runner.carry.state), np.float64)

    @property
    def _in_strides(self) -> bool:
        if not self.subject.is_free:
            return False
        return self.subject.walk.rule.moves == "diagonal" or len(self.subject.start) <= _MOST_AXES

    @property
    def _start(self) -> Start:
        return resolve_start(self.subject.start, None, self.chains)

    def _strides(self, offset: np.ndarray, times: np.ndarray, watching: bool) -> Iterator[State]:
        ends = np.resize(times, 1 if watching else MOST_TIMES)  # one shape, so one compilation
        kernel = Strides.of(self.subject.walk.rule, self.chains, ends, watching)
        runner = Runner(kernel, Offset(jnp.asarray(offset, np.int32), self.chains), self.noise)
        strides = (-(-np.diff(times, prepend=0) // kernel.length)).tolist()
        with Bar(f"walking, {kernel.length:,} steps at a time", sum(strides), self.progress) as bar:
            for count in strides:
                runner.advance(count, bar)
                yield runner.carry.state


@jax.jit
def _squared(walk: Walk, home: State, state: State) -> Array:
    return walk.squared_distance(home, state)
