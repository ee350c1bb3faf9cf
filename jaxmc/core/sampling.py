"""Running chains and averaging what is observed on them."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.tree_util import Partial

from jaxmc.core import memory
from jaxmc.core.faults import warn_of
from jaxmc.core.kernel import Faults, Kernel, Position, State, check_kernel
from jaxmc.core.noise import Noise
from jaxmc.core.observers import Observable, as_observable, position
from jaxmc.core.run import Run
from jaxmc.core.runner import Plan, Runner
from jaxmc.core.starts import check_known_start, resolve_start
from jaxmc.core.store import wants_windows
from jaxmc.core.tally import Tally, mean_and_error
from jaxmc.core.tuning import MAX_TUNING_STEPS, RESTARTS, tune
from jaxmc.core.xla import tuned_jit
from jaxmc.host.checks import whole
from jaxmc.host.progress import Bar

MAX_STEPS = 2**48
_MAX_KEPT = 2**31 - 1
_DRIFT = "the chains were still drifting after the default burn-in: start nearer, or set burn_in"


def sample(
    key: Array,
    kernel: Kernel,
    start: Any = None,
    *,
    starts: Position = None,
    chains: int | None = None,
    steps: int = 1000,
    burn_in: int | None = None,
    thin: int = 1,
    observe: Mapping[str, Observable] | None = None,
    keep: bool = False,
    progress: bool | None = None,
) -> Run:
    """Run independent chains for `burn_in + steps` steps, and average observables along the way.

    It works inside `jit` and under `vmap`. A new key, number of steps (unless draws are kept) or
    value of a kernel's parameter doesn't recompile.

    Args:
        key: A JAX key. With the kernel and the start, it fixes every chain's path.
        kernel: The Markov kernel.
        start: One position for every chain, a function from a key to a position, or a name that
            the kernel knows. None is the kernel's default.
        starts: Instead of `start`, one position per chain.
        chains: How many chains. By default 4,096, or as many as `starts` holds.
        steps: Steps after the burn-in.
        burn_in: Steps before anything is observed. By default none; but a kernel that adapts does
            so in these steps, and by default takes 1,000 or as many more as it needs to settle.
        thin: Observe after every `thin`-th step, which makes `steps // thin` draws.
        observe: Names and observables: functions of one position, or a model's observers.
        keep: Store the draws in `trace`. With no `observe`, the positions, as "position".
        progress: Whether to show a bar. By default, on a terminal and for slow runs.

    >>> from jaxmc import ising
    >>> kernel = ising.heat_bath(ising.lattice((8, 8)), beta=0.3)
    >>> run = sample(jax.random.key(0), kernel, burn_in=100, observe={"e": ising.energy})
    >>> print(f"{run.mean['e']:.2f}", run.final.shape)
    -0.71 (4096, 8, 8)
    """
    noise = Noise.from_key(key)
    check_kernel(kernel)
    origin = resolve_start(start, starts, chains)
    steps = whole("steps", steps, 0, MAX_STEPS)
    burn_in = _burn_in(kernel, burn_in)
    thin = whole("thin", thin, 1, MAX_STEPS)
    observables = named_observables(observe, keep)
    draws = steps // thin
    if observables and not draws:
        raise ValueError(f"nothing would be observed: steps ({steps}) is less than thin ({thin})")
    kept = whole("the number of draws to keep", draws, 1, _MAX_KEPT) if keep else None

    plan = Plan(list(observables.values()), kept, keep and wants_windows())
    if kernel.adapts():
        tuned = tune(kernel, origin, noise, burn_in, progress)
        resumed = tuned.origin
        if burn_in is None:  # then jaxmc chose it, and answers for it
            resumed = dataclasses.replace(resumed, faults=resumed.faults | {_DRIFT: tuned.drifting})
        burn_in, left = tuned.steps, steps
        runner = Runner(tuned.kernel, resumed, noise.at(burn_in), plan, thin, thin)
    else:
        tuned, burn_in = None, burn_in or 0
        runner, left = Runner(kernel, origin, noise, plan, burn_in + thin, thin), burn_in + steps
    if runner.traced:
        check_known_start(kernel, origin)
    with Bar("sampling", left, progress) as bar:
        runner.advance(left, bar)

    warn_of(rejections := runner.rejections())
    run = report(runner, rejections, list(observables), origin.chains, steps, burn_in, thin)
    if tuned is None:
        return run
    faults = run.faults | {RESTARTS: tuned.restarts}
    return dataclasses.replace(run, tuned=tuned.kernel, faults=faults)


def report(
    runner: Runner,
    rejections: Faults,
    names: list[str],
    chains: int,
    steps: int,
    burn_in: int,
    thin: int,
) -> Run:
    """The result of a run whose observables have these names."""
    carry, kernel = runner.carry, runner.kernel
    sums = dataclasses.replace(carry.observed, kept=None)
    summary, info = _summarize(sums, carry.info, runner.faults, float(steps // thin))
    summary["trace"] = runner.trace()
    named = {field: dict(zip(names, values, strict=False)) for field, values in summary.items()}
    if runner.traced:  # after a vmap the state has axes that the kernel doesn't expect
        final = Partial(_identity, kernel.positions(carry.state))
    else:
        final = Partial(unpack, kernel, carry.state)
    return Run(
        **named,
        info=info,
        faults=runner.faults | rejections,
        tuned=None,
        _final=final,
        chains=chains,
        steps=steps,
        burn_in=burn_in,
        thin=thin,
    )


def _burn_in(kernel: Kernel, burn_in: int | None) -> int | None:
    if burn_in is None:
        return None
    steps = whole("burn_in", burn_in, 0, MAX_TUNING_STEPS if kernel.adapts() else MAX_STEPS)
    if kernel.adapts() and not steps:
        raise ValueError("this kernel adapts during burn-in: give it a scale, or a burn_in above 0")
    return steps


def named_observables(observe: Any, keep: bool) -> dict[str, Observable]:
    if observe is not None and not isinstance(observe, Mapping):
        raise TypeError(f"observe must map names to functions; got {type(observe).__name__}")
    if not observe:
        return {"position": position} if keep else {}
    return {name: as_observable(f"observe[{name!r}]", value) for name, value in observe.items()}


@jax.jit
def _summarize(observed: Tally, info: Tally, faults: Faults, draws: float) -> tuple[Any, ...]:
    faulty = jnp.array([flags.any() for flags in faults.values()], bool).any()

    def average(tally: Tally) -> Any:
        return jax.tree.map(lambda x: jnp.where(faulty, jnp.nan, x / draws), tally.sums())

    chain_mean = average(observed)
    summary = {
        "mean": jax.tree.map(lambda x: mean_and_error(x)[0], chain_mean),
        "stderr": jax.tree.map(lambda x: mean_and_error(x)[1], chain_mean),
        "chain_mean": chain_mean,
    }
    return summary, jax.tree.map(lambda x: x.mean(axis=0), average(info))


def _identity(positions: Position) -> Position:
    return positions


_compiled_positions = tuned_jit(lambda kernel, state: kernel.positions(state))


def require_positions(kernel: Kernel, state: State) -> None:
    """Refuse a state whose positions can't fit in memory."""
    needed = memory.size_of(_compiled_positions().eval_shape(kernel, state))
    memory.require(needed, "storing the positions", "use fewer chains")


def unpack(kernel: Kernel, state: State) -> Position:
    require_positions(kernel, state)
    return _compiled_positions()(kernel, state)
