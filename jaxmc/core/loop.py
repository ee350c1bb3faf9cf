"""The one loop that moves chains, as compiled code. `runner.py` calls it from the host."""

import dataclasses
from collections.abc import Callable
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.devices.choice import Devices
from jaxmc.core.devices.padding import unpadding
from jaxmc.core.devices.split import WHOLE, Split
from jaxmc.core.kernel import Faults, Kernel, State, check_per_chain, check_step
from jaxmc.core.light import Backlog, Light, advance_in_blocks
from jaxmc.core.noise import Noise
from jaxmc.core.observers import Observable, measure
from jaxmc.core.store import Store, burst_of
from jaxmc.core.tally import Tally
from jaxmc.core.trees import pytree, static
from jaxmc.core.xla import tuned_jit

NO_STEPS = np.zeros(3, np.int32)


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


def _divided(function: Callable[..., tuple[Carry, Faults]]) -> Callable[..., tuple[Carry, Faults]]:
    """With the carry divided among devices by `split`, and all the faults on each."""

    def call(kernel: Kernel, plan: Plan, source: Any, more: Any, *, split: Split | None) -> Any:
        if split is None:
            return function(kernel, plan, source, more)
        with split.announced():
            source = split.constrained(source) if isinstance(source, Carry) else source
            carry, faults = function(kernel, plan, source, more)
        # Found where their chains are, or XLA might gather the states instead of the flags.
        for axis in 0 if max(split.axes) != WHOLE else WHOLE, WHOLE:
            axes = tuple(axis if flags.size > 1 else WHOLE for flags in jax.tree.leaves(faults))
            faults = Split(split.mesh, axes).constrained(faults)
        return split.as_result(carry), faults

    call.__name__ = function.__name__
    return call


begin = jax.jit(unpadding(_divided(_begin)), static_argnames="split")
advance = tuned_jit(_divided(_advance), static_argnames="split")
advance_in_place = tuned_jit(_divided(_advance), static_argnames="split", donate_argnames="source")


def dry_run(kernel: Kernel, plan: Plan, origin: Origin, noise: Noise) -> Carry:
    carry, _ = begin(kernel, plan, origin, noise, split=None)
    return advance()(kernel, plan, carry, NO_STEPS, split=None)[0]


def axes_of(carry: Carry, devices: Devices, chains: int) -> Carry:
    """The carry with each array replaced by its axis of chains."""

    def at(axis: int, tree: Any) -> Any:
        return devices.axes_of_readings(tree, axis)

    def of_tally(tally: Tally) -> Tally:
        kept = tally.kept and Store(at(0, tally.kept.draws), at(1, tally.kept.waiting), WHOLE)
        return Tally(at(0, tally.total), at(0, tally.excess), kept)

    state, backlog = devices.axes_of(carry.state, chains), None
    if carry.backlog:
        states = jax.tree.map(lambda axis: axis if axis == WHOLE else axis + 1, state)
        backlog = Backlog(states, WHOLE, of_tally(carry.backlog.earlier))
    noise = jax.tree.map(lambda _: WHOLE, carry.noise)
    return Carry(noise, state, of_tally(carry.observed), of_tally(carry.info), backlog)
