"""The mixing study: run the sandwich, and turn what it shows into bounds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core import memory
from jaxmc.core.checks import fraction, whole
from jaxmc.core.functions import refreshed
from jaxmc.core.kernel import Kernel, State
from jaxmc.core.noise import Noise
from jaxmc.core.observers import Observable, as_observable, measure
from jaxmc.core.progress import Bar
from jaxmc.core.runner import Runner
from jaxmc.core.starts import DEFAULT_CHAINS, resolve_start
from jaxmc.core.xla import tuned_jit
from jaxmc.diagnostics.binomial import upper_limit
from jaxmc.diagnostics.events import Events
from jaxmc.diagnostics.result import WORST_CASE, Mixing
from jaxmc.diagnostics.sandwich import MAX_COUPLED_STEPS, Extremes, Sandwich, order_of

_RESOLUTION = 128  # the band is given at times at most one part in this many apart
_HOST_BYTES = 48  # per value, while events are counted


def mixing(
    key: Array,
    kernel: Kernel,
    start: Any = None,
    *,
    chains: int = DEFAULT_CHAINS,
    eps: float = 0.25,
    confidence: float = 0.95,
    max_steps: int = 10_000,
    statistics: Sequence[Observable] | Mapping[str, Observable] | None = None,
    progress: bool | None = None,
) -> Mixing:
    """Bound a monotone kernel's distance from stationarity, and its mixing time, from both sides.

    Each chain is run from the bottom and from the top of the kernel's order, with the same noise,
    until all pairs have met or `max_steps` is reached. The share that hasn't met bounds the total
    variation from above, and an event chosen on some chains and counted on the others bounds it
    from below. Each side gets half of the error rate, with exact binomial limits.

    Args:
        key: A JAX key.
        kernel: A kernel that declares an order, such as heat bath on a ferromagnet.
        start: None for the worst case over all starts. Otherwise a start as in `sample`: the lower
            bound is then for that start, and the upper bound still holds for every start.
        chains: How many independent pairs to run.
        eps: The distance that counts as mixed.
        confidence: The least probability that the interval holds the true mixing time.
        max_steps: The budget of steps.
        statistics: Further observables, one number per chain, that may raise the lower bound.
        progress: Whether to show a bar. By default, on a terminal and for slow runs.

    >>> from jaxmc import ising
    >>> kernel = ising.heat_bath(ising.lattice((8, 8)), beta=0.0)
    >>> mixing(jax.random.key(0), kernel).t_mix
    (1, 1)
    """
    noise = Noise.from_key(key)
    eps, confidence = fraction("eps", eps), fraction("confidence", confidence)
    max_steps = whole("max_steps", max_steps, 1, MAX_COUPLED_STEPS)
    order = order_of(kernel, noise, "mixing")
    given = None if start is None else resolve_start(start, None, chains)
    origin = Extremes.of(order, chains, given)
    # From the extremes it is the height that is slowest to settle; from elsewhere it may not be.
    offered = (order.height, *(kernel.statistics() if given else ()), *_listed(statistics))
    observables = refreshed([as_observable("each statistic", statistic) for statistic in offered])
    needed = _HOST_BYTES * len(observables) * len(origin.starts) * origin.chains
    memory.require(needed, memory.free_on_host(), "this study", "use fewer chains")

    runner, events, steps = Runner(Sandwich(kernel), origin, noise), Events(origin.chains), []
    kernel = cast(Sandwich, runner.kernel).inner  # with its functions as the runner refreshed them
    measure_copies = _compiled_measure()
    runner.require_room(measure_copies, kernel, runner.carry.state.states, observables)
    with Bar("coupling", max_steps, progress) as bar:
        for time in _times(max_steps):
            runner.advance(time - runner.steps, bar)
            steps.append(time)
            apart = np.array(runner.carry.state.apart)
            if not events.complete:
                values = measure_copies(kernel, runner.carry.state.states, observables)
                events.record(np.array(values, np.float64), apart, last=time == max_steps)
            if not apart.any():
                break

    alpha = (1 - confidence) / 2
    meeting_times = np.where(apart, np.inf, np.asarray(runner.carry.state.steps_apart))
    unmet = origin.chains - np.sort(meeting_times).searchsorted(steps, side="right")
    # Times are tested in rising order, and the first failure ends the testing: hence the running
    # minimum, and no correction for the number of times.
    lower = np.minimum.accumulate(events.lower_bounds(alpha))
    return Mixing(
        steps=np.array(steps),
        lower=np.pad(lower, (0, len(steps) - len(lower))),
        upper=upper_limit(unmet, origin.chains, alpha),
        meeting_times=meeting_times,
        eps=eps,
        confidence=confidence,
        max_steps=max_steps,
        start=str(given or WORST_CASE),
        method="monotone coupling above, held-out events below",
        guarantee="finite-sample",
    )


def _times(max_steps: int) -> Iterator[int]:
    time = 0
    while time < max_steps:
        yield time
        time += max(1, time // _RESOLUTION)
    yield max_steps


def _listed(statistics: Any) -> Iterable[Any]:
    if statistics is None:
        return []
    if isinstance(statistics, Mapping):
        return statistics.values()
    return statistics if isinstance(statistics, Iterable) else [statistics]


def _measure_copies(
    kernel: Kernel, states: tuple[State, ...], observables: list[Observable]
) -> list[Array]:
    """Each observable's values, shaped (copy, chain)."""
    by_copy = list(map(jax.jit(lambda state: measure(kernel, state, observables)), states))
    for value in by_copy[0]:
        if not isinstance(value, Array) or value.ndim != 1:
            shape = jax.tree.map(lambda x: x.shape[1:], value)
            raise ValueError(f"each statistic must be one number per chain; got shape {shape}")
    return [jnp.stack(copies) for copies in zip(*by_copy, strict=True)]


_compiled_measure = tuned_jit(_measure_copies)
