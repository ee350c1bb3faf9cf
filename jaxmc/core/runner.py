"""The one loop that moves chains. Sampling, mixing studies and exact samples all go through it."""

import dataclasses
import math
import time
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core import memory
from jaxmc.core.faults import raise_faults
from jaxmc.core.functions import refreshed
from jaxmc.core.kernel import Faults, Kernel, State, check_per_chain, check_step
from jaxmc.core.light import Backlog, Light, advance_in_blocks
from jaxmc.core.noise import Noise
from jaxmc.core.observers import Observable, measure
from jaxmc.core.store import Archive, Store, burst_of
from jaxmc.core.tally import Tally
from jaxmc.core.trees import pytree, static
from jaxmc.core.xla import tuned_jit
from jaxmc.host.checks import is_traced
from jaxmc.host.progress import Bar

_CHUNK_SECONDS = 0.15  # how long Ctrl-C and the progress bar may have to wait
_LONGEST_CHUNK = 2**30  # loop counters are int32


class Origin(Protocol):
    """A pytree that builds the first state, and tells which chains it is wrong for."""

    @property
    def chains(self) -> int: ...

    def build(self, kernel: Any, noise: Noise) -> tuple[State, Faults]: ...


@pytree
class Plan:
    """What is recorded at each draw, and how many draws are kept (None for sums alone)."""

    observables: list[Observable]
    keep: int | None = static()
    windowed: bool = static(default=False)


@pytree
class Carry:
    """Everything that changes from one step to the next."""

    noise: Noise
    state: State
    observed: Tally
    info: Tally
    backlog: Backlog | None = None


@jax.jit
def _begin(kernel: Kernel, plan: Plan, origin: Origin, noise: Noise) -> tuple[Carry, Faults]:
    state, faults = origin.build(kernel, noise)
    values = jax.eval_shape(measure, kernel, state, plan.observables)
    info = check_step(state, jax.eval_shape(_step, kernel, noise, state))
    check_per_chain("an observable", values, origin.chains)
    check_per_chain("each entry of a step's info", list(info.values()), origin.chains)
    light = isinstance(kernel, Light)
    burst = min((burst_of(each, plan.keep) for each in [*values, *[state] * light]), default=1)
    if plan.keep and not light:
        burst = min(burst, 1 << plan.keep.bit_length() - 1)
    kept = Store.empty(values, plan.keep, burst, plan.windowed) if plan.keep else None
    tallies = Tally.empty(values, kept), Tally.empty(info, None)
    backlog = Backlog.empty(state, values, burst) if light else None
    return Carry(noise, state, *tallies, backlog), faults


@jax.jit
def _step(kernel: Kernel, noise: Noise, state: State) -> tuple[State, dict[str, Array]]:
    return kernel.step(noise, state)


@jax.jit
def _rejections(kernel: Kernel, state: State) -> dict[str, Array]:
    return kernel.rejections(state)


def _advance(kernel: Kernel, plan: Plan, carry: Carry, counts: Array) -> tuple[Carry, Faults]:
    """Take `steps` steps, with a draw after `wait` of them and after every `thin` from then on."""
    if isinstance(kernel, Light) and carry.backlog:
        moving = carry.noise, carry.state, carry.observed, carry.backlog
        noise, state, observed, backlog = advance_in_blocks(
            kernel, plan.observables, moving, counts
        )
        return Carry(noise, state, observed, carry.info, backlog), kernel.faults(state)
    steps, wait, thin = counts

    def body(_: Array, loop: tuple[Carry, Array]) -> tuple[Carry, Array]:
        carry, wait = loop
        state, info = _step(kernel, carry.noise, carry.state)
        tallies = carry.observed, carry.info

        def draw(observed: Tally, infos: Tally) -> tuple[Tally, Tally]:
            return observed.add(measure(kernel, state, plan.observables)), infos.add(info)

        if plan.observables or info:
            tallies = lax.cond(wait == 1, draw, lambda *same: same, *tallies)
        return Carry(carry.noise.next(), state, *tallies), jnp.where(wait == 1, thin, wait - 1)

    carry, _ = lax.fori_loop(np.int32(0), steps, body, (carry, wait))
    observed = carry.observed.settled()
    observed = dataclasses.replace(observed, kept=observed.kept and observed.kept.settled())
    carry = Carry(carry.noise, carry.state, observed, carry.info.settled())
    return carry, kernel.faults(carry.state)


_compiled_advance = tuned_jit(_advance)
_compiled_advance_in_place = tuned_jit(_advance, donate_argnames="carry")
_NO_STEPS = np.zeros(3, np.int32)


def _dry_run(kernel: Kernel, plan: Plan, origin: Origin, noise: Noise) -> Carry:
    carry, _ = _begin(kernel, plan, origin, noise)
    return _compiled_advance()(kernel, plan, carry, _NO_STEPS)[0]


class Runner:
    """Chains in motion.

    On concrete values it works in short chunks, between which it raises faults, moves the progress
    bar and can be interrupted. On traced values it is one pure loop, and faults are left in
    `faults`. The chains go the same way in both cases.

    Draws come after steps `first_draw`, `first_draw + thin` and so on.
    """

    def __init__(
        self,
        kernel: Kernel,
        origin: Origin,
        noise: Noise,
        plan: Plan | None = None,
        first_draw: int = 1,
        thin: int = 1,
    ) -> None:
        kernel, origin, self._plan = refreshed((kernel, origin, plan or Plan([], None)))
        self.kernel, self.steps, self._first_draw, self._thin = kernel, 0, first_draw, thin
        inputs = kernel, self._plan, origin, noise
        program, carry = jax.make_jaxpr(_dry_run, return_shape=True)(*inputs)
        self.traced = is_traced((inputs, program.consts))  # a user's function may close over one
        self._advance = _compiled_advance() if self.traced else _compiled_advance_in_place()
        self._chunk = _LONGEST_CHUNK if self.traced else 1

        self._bytes, kept = memory.size_of(carry), carry.observed.kept
        self._archive = Archive(self._plan.keep or 0)
        archived = memory.size_of(kept.draws) * self._archive.keep // kept.room if kept else 0
        self._remedy = "use fewer chains, or " + ("keep fewer draws" if kept else "a smaller model")
        memory.require(self._bytes + archived, "this run", self._remedy)
        self.require_room(_begin, *inputs)
        self.require_room(self._advance, kernel, self._plan, carry, _NO_STEPS)

        self.carry, self.faults = _begin(*inputs)
        raise_faults(self.faults)
        self._take(0)  # faults of the kernel itself

    def advance(self, steps: int, bar: Bar) -> None:
        """Move every chain by a number of steps."""
        end = self.steps + steps
        while self.steps < end:
            full = self._when_full()
            count, began = min(self._chunk, min(end, full) - self.steps), time.perf_counter()
            self._take(count)
            if self.steps == full and self.carry.observed.kept:
                self._archive.take(self.carry.observed.kept)
            if not self.traced:
                jax.block_until_ready(self.carry)
                bar.advance(count)
                affordable = int(count * _CHUNK_SECONDS / (time.perf_counter() - began + 1e-9))
                self._chunk = min(max(affordable, 1), _LONGEST_CHUNK)

    def restart(self, kernel: Kernel, origin: Origin, plan: Plan) -> None:
        """Go on with the next noise, but new sums and new numbers of the same shapes.

        It skips the checks and the tracing that a new runner would repeat.
        """
        self.kernel, self._plan = kernel, plan
        self.carry, _ = _begin(kernel, plan, origin, self.carry.noise)

    def trace(self) -> list[Any]:
        """Each observable's kept draws, once the run has ended."""
        if (store := self.carry.observed.kept) is None:
            return []
        self._archive.take(store)
        return self._archive.draws()

    def _when_full(self) -> Any:
        """The step at which the store's draws must next make room for more."""
        store, archive = self.carry.observed.kept, self._archive
        if store is None or archive.count + store.room >= archive.keep:
            return math.inf
        return self._first_draw + (archive.count + store.room - 1) * self._thin

    def _take(self, count: int) -> None:
        ahead = self._first_draw - self.steps
        wait = ahead if ahead > 0 else (ahead - 1) % self._thin + 1
        counts = np.array([min(n, _LONGEST_CHUNK + 1) for n in (count, wait, self._thin)], np.int32)
        self.carry, faults = self._advance(self.kernel, self._plan, self.carry, counts)
        self.faults = self.faults | faults
        self.steps += count
        raise_faults(faults)

    def rejections(self) -> dict[str, Array]:
        return _rejections(self.kernel, self.carry.state)

    def require_room(self, function: Any, *args: Any) -> None:
        """Refuse a call of a jitted function on these chains if its arrays can't fit in memory."""
        free = memory.free_on_device()
        if not self.traced and self._bytes * memory.LARGEST_BLOW_UP > free:
            memory.require(memory.peak_of(function, *args), "this run", self._remedy)
