"""The mixing study: take the strongest bounds that a kernel offers."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jax import Array

from jaxmc.core.kernel import Kernel, Order
from jaxmc.core.observers import Observable
from jaxmc.core.starts import DEFAULT_CHAINS, Start, resolve_start
from jaxmc.diagnostics.anchored import anchored, anchored_by, reference_by, reference_of
from jaxmc.diagnostics.lagged import lagged
from jaxmc.diagnostics.lower import Reference, known_reference, late_cloud, lower_bounds
from jaxmc.diagnostics.meeting import Meeting
from jaxmc.diagnostics.monotone import monotone
from jaxmc.diagnostics.result import WORST_CASE, Mixing
from jaxmc.diagnostics.setting import Purpose, Setting, check_on_host
from jaxmc.host.checks import fraction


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
    stationary: Any = None,
    averaged: bool = False,
    scouts: Any = True,
    progress: bool | None = None,
) -> Mixing:
    """Bound a kernel's distance from stationarity, and its mixing time, from both sides.

    The upper bound comes from pairs of coupled chains: the bottom and the top of a monotone
    kernel's order, a chain and a stationary copy where the stationary law is known, or else two
    chains from `start`, one of which runs ahead. The lower bound comes from an event that is chosen
    on some chains and counted on the others. Each side gets half of the error rate. A kernel that
    adapts is first tuned and frozen.

    Args:
        key: A JAX key.
        kernel: Any kernel.
        start: A start as in `sample`. For a monotone kernel, or a walk on a torus or a
            hypercube, None is the worst of all starts. For a finite chain or a walk's region of up
            to 2,000 states, it is the last to reach eps.
        chains: How many independent pairs to run.
        eps: The distance that counts as mixed.
        confidence: The probability that the interval holds the true mixing time.
        max_steps: The budget of steps for each run in the study.
        statistics: Further observables, one number per chain, that may raise the lower bound.
        stationary: For the lower bound, an exact sampler from a key to a position, a SciPy
            distribution, or an array of probabilities that a position indexes.
        averaged: Study the averaged law (p_0 + ... + p_(t-1)) / t, which periodic chains need.
        scouts: Whether to search for modes that the chains missed, or where to: positions, or a
            function from a key to one.
        progress: Whether to show a bar. By default, on a terminal and for slow runs.

    >>> import jax, jaxmc
    >>> kernel = jaxmc.random_walk(lambda x: -(x**2) / 2, scale=0.5)
    >>> low, high = mixing(jax.random.key(0), kernel, start=10.0).t_mix
    >>> low <= 62 <= high
    True
    """
    eps, confidence = fraction("eps", eps), fraction("confidence", confidence)
    check_on_host("mixing", kernel)
    solution, described = kernel.solution(), None
    pi, kernel = (solution.stationary(), solution.kernel()) if solution else (None, kernel)
    equilibrium = kernel.known_equilibrium()
    kernel = equilibrium.kernel() if equilibrium else kernel
    if (offer := solution or equilibrium) and start is None:
        start, described = offer.slowest_start(eps, bool(averaged))
        equilibrium = None if start is None else equilibrium
    setting = Setting.of(
        "mixing", key, kernel, start, chains, max_steps, statistics, scouts, progress
    )
    alpha, averaged = (1 - confidence) / 2, bool(averaged)
    order = None if equilibrium else _order_of(setting.kernel)
    worst_case = order is not None and start is None
    starts = setting.start, setting.start
    if order is not None and worst_case:
        starts = resolve_start(order.top, None, chains), resolve_start(order.bottom, None, chains)
    known = None
    if stationary is not None:
        known = known_reference(dataclasses.replace(setting, start=starts[0]), stationary)

    exact = order is not None or pi is not None or equilibrium is not None
    if solution and pi is not None:
        meeting = anchored(setting, solution, pi, averaged)
        known = known or reference_of(solution, pi)
    elif equilibrium:
        if known is None:
            setting, known = reference_by(setting, equilibrium, eps, averaged)
            starts = setting.start, setting.start
        meeting = anchored_by(setting, equilibrium, eps, averaged)
    elif order is None:
        meeting = lagged(setting, averaged)
    else:
        meeting, lower = monotone(setting, order, worst_case, alpha)
    against = ""
    if order is None or known or averaged:
        lower, against = _lower(setting, starts, known, meeting, alpha, averaged)
    steps, upper = _upper(setting, meeting, len(lower), alpha, averaged)
    if not exact and np.any(lower > upper[: len(lower)]):
        failure = "the lower bound exceeded it, so the chains miss part of the target"
        failure += ", or their target isn't `stationary`" if known else ""
        meeting = dataclasses.replace(meeting, failure=failure)
        if not known:  # the late chains were trusted on the strength of the upper bound
            lower, against = _lower(setting, starts, None, meeting, alpha, averaged)
        steps, upper = _upper(setting, meeting, len(lower), alpha, averaged)

    return Mixing(
        steps=steps,
        lower=np.pad(lower, (0, len(steps) - len(lower))),
        upper=upper,
        meeting_times=meeting.times,
        eps=eps,
        confidence=confidence,
        max_steps=setting.max_steps,
        start=WORST_CASE if worst_case else described or str(setting.start),
        method=f"{meeting.method} above, held-out events{against} below",
        guarantee="finite-sample" if exact or meeting.failure else "asymptotic",
        chains=setting.chains,
        averaged=averaged,
        lag=meeting.lag,
        scouts=meeting.scouts,
        stuck=meeting.stuck,
        tuned=setting.tuned,
        _failure=meeting.failure,
    )


def _order_of(kernel: Kernel) -> Order | None:
    try:
        return kernel.order()
    except ValueError:
        return None


def _lower(
    setting: Setting,
    starts: tuple[Start, Start],
    reference: Reference | None,
    meeting: Meeting,
    alpha: float,
    averaged: bool,
) -> tuple[np.ndarray, str]:
    """The bounds for chains from `starts[0]`, and what they are held against."""
    if reference is None:
        horizon = int(min(max(meeting.times.max(), 1), setting.max_steps))
        if meeting.failure or np.isinf(meeting.times).any():
            horizon = min(max(4 * horizon, meeting.lag or 0), setting.max_steps)
            cloud = late_cloud(setting, starts[1], horizon, averaged)
            reference = Reference(cloud, "late chains", None, horizon)
        else:
            cloud = meeting.late or late_cloud(setting, starts[1], horizon, False)
            slack = meeting.bound(meeting.lag or horizon, alpha / 3)
            reference, alpha = Reference(cloud, "late chains", slack), 2 * alpha / 3
    bounds = lower_bounds(setting, starts[0], reference, alpha, averaged)
    return bounds, f" against {reference.name}"


def _upper(
    setting: Setting, meeting: Meeting, least: int, alpha: float, averaged: bool
) -> tuple[np.ndarray, np.ndarray]:
    """At least `least` times, which go on while the bound can fall, and the bound at each."""
    steps = np.fromiter(setting.times(int(averaged)), int)
    if averaged and not meeting.failure:
        fractions = setting.generator(Purpose.TIMES).random(len(meeting.times))
        bounds = [meeting.averaged_bound(time, alpha, fractions) for time in steps]
    else:
        last = 0 if meeting.failure else meeting.times.max()
        steps = steps[: max(least, int(steps.searchsorted(last)) + 1)]
        bounds = [meeting.bound(time, alpha) for time in steps]
    # Times are tested in falling order, and the first failure ends the testing.
    return steps, np.maximum.accumulate(bounds[::-1])[::-1]
