"""Driving the runner through a schedule, within a budget of steps or of time."""

import dataclasses
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple, Self, cast

import jax
import jax.numpy as jnp
import numpy as np

from jaxmc.core.devices.choice import Devices, holding
from jaxmc.core.devices.fetching import fetched
from jaxmc.core.devices.padding import unpadding
from jaxmc.core.devices.split import Split
from jaxmc.core.functions import refreshed
from jaxmc.core.identity import identity
from jaxmc.core.job import Job, fitted
from jaxmc.core.kernel import Kernel, Position, State
from jaxmc.core.loop import Plan
from jaxmc.core.noise import Noise
from jaxmc.core.runner import Runner
from jaxmc.core.starts import Enclosed, Start
from jaxmc.host.checks import numbers, whole
from jaxmc.host.interrupt import deferred_interrupt
from jaxmc.host.progress import Bar
from jaxmc.optimize.cooling import STRETCH, Cooled, Cooling, Stretch
from jaxmc.optimize.schedules import Schedule

MAX_SWEEPS = 2**31 - 1
_CHUNK_SECONDS = 0.1
_LAST_SECONDS, _LAST_STEPS = 0.005, 3  # kept in hand for the last chunk, and its look
_UNSEEN = Bar("", None, False)


class Budget(NamedTuple):
    sweeps: int | None
    seconds: float | None
    target: float | None
    began: float

    @classmethod
    def of(cls, sweeps: Any, seconds: Any, target: Any) -> Self:
        """Checks the arguments, and starts the clock."""
        if seconds is not None and not numbers("seconds", seconds, scalar=True) > 0:
            raise ValueError(f"seconds must be above 0; got {seconds}")
        return cls(
            None if sweeps is None else whole("sweeps", sweeps, 1, MAX_SWEEPS),
            None if seconds is None else float(seconds),
            None if target is None else float(numbers("target", target, scalar=True)),
            time.perf_counter(),
        )

    def deadline(self) -> float:
        """To be asked once compiled. However long that took, half of the time is left to cool."""
        if self.seconds is None:
            return math.inf
        return max(self.began + self.seconds, time.perf_counter() + self.seconds / 2)


class Furnace:
    """Chains that can be annealed again and again, with one compilation.

    In a cluster, the first process's clock sets the pace, and Ctrl-C in any process counts for all.
    """

    def __init__(
        self, kernel: Kernel, start: Start, noise: Noise, job: Job, interrupt: threading.Event
    ) -> None:
        self._interrupt, self.chains, self.cluster = interrupt, start.chains, job.cluster
        self._origin = refreshed(Enclosed(start))
        idle = _stretch(0, np.ones(1), np.zeros(1), np.zeros(1, bool), -math.inf)
        self.runner = Runner(Cooling(kernel, idle), self._origin, noise, job=job)
        self._step_seconds, self._chunk = math.inf, 1

    @classmethod
    @contextmanager
    def lit(
        cls,
        kernel: Kernel,
        start: Start,
        noise: Noise,
        devices: Devices,
        budget: Budget,
        settings: dict[str, Any],
    ) -> Iterator[Self]:
        """A furnace, while Ctrl-C is held back. All processes must have the same arguments."""
        job = Job(fitted(devices, kernel, start))
        plain = {name: getattr(budget, name) for name in ("sweeps", "seconds", "target")} | settings
        call = partial(identity, plain, noise, kernel, start)
        with deferred_interrupt() as interrupt, job.running("Annealed", call):
            yield cls(kernel, start, noise, job, interrupt)

    def interrupted(self) -> bool:
        return bool(*self.cluster.largest(self._interrupt.is_set()))

    def is_past(self, deadline: float) -> bool:
        return self.cluster.agreed(time.perf_counter() > deadline)

    @property
    def cooled(self) -> Cooled:
        return self.runner.carry.state

    @property
    def kernel(self) -> Kernel:
        return cast(Cooling, self.runner.kernel).inner

    def restart(self) -> None:
        """Back to the start, with fresh noise."""
        self.runner.restart(self.runner.kernel, self._origin, Plan([], None))

    def cool(
        self,
        schedule: Schedule,
        sweeps: int | None,
        deadline: float = math.inf,
        target: float = -math.inf,
        thin: int = 1,
        progress: bool | None = False,
        grace: float = 0,
    ) -> int:
        """Go through the schedule, faster if the deadline needs it. Returns the steps taken.

        After Ctrl-C it stops, or hurries through the rest in `grace` seconds if there are any.
        """
        steps, done = 0, 0.0  # `done` is the share of the schedule
        shown = 100 if sweeps is None else sweeps
        with Bar("annealing" if sweeps else "annealing, %", shown, progress) as bar:
            while done < 1 and not self.reached(target):
                if (interrupted := self.interrupted()) and grace:
                    deadline = min(deadline, time.perf_counter() + grace)
                count, share = self.cluster.agreed(self._next(steps, done, sweeps, deadline))
                if deadline == math.inf and sweeps:  # exactly the same, however it is chunked
                    shares = (steps + np.arange(1, count + 1)) / sweeps
                else:
                    shares = np.linspace(done, share, count + 1)[1:]
                # An interrupted run takes one more step, so as to look at where it stands.
                last = interrupted and not grace
                shares = shares[:1] if last else shares
                looks = (steps + np.arange(1, len(shares) + 1)) % thin == 0
                looks[-1] |= last or shares[-1] == 1
                steps += self.take(schedule(shares), shares, looks, target)
                bar.advance(round(shown * shares[-1]) - round(shown * done))
                done = 1 if last else shares[-1]
        return steps

    def _next(
        self, steps: int, done: float, sweeps: int | None, deadline: float
    ) -> tuple[int, float]:
        """How many steps to take now, and the share of the schedule at which they should end."""
        left = math.inf if sweeps is None else sweeps - steps
        count = min(self._chunk, left)
        if deadline < math.inf and self._step_seconds < math.inf:
            in_time = (deadline - _LAST_SECONDS - time.perf_counter()) / self._step_seconds
            in_time -= _LAST_STEPS
            if in_time < 4 * count:
                count = max(int(in_time / 4), 1)
            left = max(min(left, in_time), 1)
        return int(count), 1.0 if count >= left else done + (1 - done) * count / left

    def take(
        self, betas: np.ndarray, shares: np.ndarray, looks: np.ndarray, target: float = -math.inf
    ) -> int:
        """Up to `STRETCH` steps. Returns how many were taken before the target was reached."""
        began, first = time.perf_counter(), int(self.cooled.steps)
        stretch = self.runner.devices.copied(_stretch(first, betas, shares, looks, target))
        self.runner.kernel = dataclasses.replace(cast(Cooling, self.runner.kernel), stretch=stretch)
        self.runner.advance(len(betas), _UNSEEN)
        if (taken := (int(self.cooled.steps) - first) % 2**32) == len(betas):
            self._step_seconds = (time.perf_counter() - began) / taken
            self._chunk = int(np.clip(_CHUNK_SECONDS / self._step_seconds, 1, STRETCH))
        return taken

    def reached(self, target: float) -> bool:
        return target > -math.inf and fetched(self.cooled.lowest).min() <= _real(target)


def chosen_positions(kernel: Kernel, state: State, chains: Any) -> Position:
    """Of a furnace's kernel and state, on the host. No other chains leave their devices."""
    with (devices := holding(state)).in_use():
        return fetched(_chosen(kernel, state, chains, split=devices.split((), ())))


@partial(jax.jit, static_argnames="split")
@unpadding
def _chosen(kernel: Kernel, state: State, chains: Any, *, split: Split | None) -> Position:
    with split.announced() if split else nullcontext():
        # A single index would be a dynamic slice, for which XLA gathers all the chains.
        some = jnp.broadcast_to(chains, chains.shape or (2,))
        found = jax.tree.map(lambda x: x[some], kernel.positions(state))
        return found if chains.ndim else jax.tree.map(lambda x: x[0], found)


def _stretch(
    first: int, betas: np.ndarray, shares: np.ndarray, looks: np.ndarray, target: float
) -> Stretch:
    spare = np.arange(STRETCH).clip(max=len(betas) - 1)
    tables = _real(betas)[spare], _real(shares)[spare], looks[spare]
    return Stretch(np.uint32(first), *tables, _real(target))


def _real(values: Any) -> np.ndarray:
    return np.asarray(values, jnp.result_type(float))
