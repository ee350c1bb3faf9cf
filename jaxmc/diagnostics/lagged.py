"""L-lag couplings (Biswas, Jacob and Vanetti 2019): one copy runs L steps ahead of the other.

If they meet after m coupled steps, TV(p_t, pi) <= E max(0, ceil((m - t) / L)).
"""

import dataclasses
from collections.abc import Callable
from functools import partial

import numpy as np

from jaxmc.core.devices.fetching import fetched
from jaxmc.core.faults import warn_of
from jaxmc.core.kernel import State
from jaxmc.core.loop import Plan
from jaxmc.core.noise import Noise
from jaxmc.core.runner import Runner
from jaxmc.core.starts import Resumed, Start
from jaxmc.diagnostics.clouds import Cloud
from jaxmc.diagnostics.contrast import Contrast
from jaxmc.diagnostics.meeting import Meeting
from jaxmc.diagnostics.pairs import (
    HOLD,
    Coupled,
    Paired,
    Pairs,
    prime_from,
    quantile_of,
    run_until_met,
)
from jaxmc.diagnostics.scouts import send_scouts
from jaxmc.diagnostics.setting import Purpose, Setting

_PILOT_CHAINS = 256
_FIRST_LAG = 37
_MOST_OVERFLOW = 0.004  # the mean number of lags by which meeting times may pass the first
_CHECKED = (1, 4, 16)  # steps at which each copy is compared with chains that ran alone
_FALSE_ALARM = 1e-7


Planner = Callable[[int], Plan]


def lagged(setting: Setting, averaged: bool) -> Meeting:
    """For the averaged law, if the pairs don't meet, try pairs that pause."""
    for hold in (0.0, HOLD)[: 1 + averaged]:
        meeting = setting.recall(partial(_meeting, setting, Coupled(setting.kernel, hold)))
        if np.isfinite(meeting.times).all():
            break
    return meeting


def _meeting(setting: Setting, coupled: Coupled) -> Meeting:
    return couple(setting, coupled)[0]


def couple(
    setting: Setting, coupled: Coupled, lag: int | None = None, planner: Planner | None = None
) -> tuple[Meeting, Runner | None]:
    """Run all the pairs, and then whatever might discredit them. `planner` takes the lag."""
    chosen = setting.recall(partial(_pilot, setting.aside(), coupled)) if lag is None else lag
    if isinstance(chosen, Meeting):
        return chosen, None
    while True:
        meeting, runner, late = _run(setting, coupled, chosen, planner)
        # In a sticky chain, the pilot's pairs "meet" because neither copy has moved. The bound
        # then rests on a few huge terms, for which a normal limit is too low.
        overflow = np.maximum(meeting.times / chosen - 1, 0).mean()
        if lag or meeting.failure or overflow < _MOST_OVERFLOW:
            break
        chosen = prime_from(int(meeting.times.max()))
    if meeting.failure is None and setting.scouts:
        report = setting.recall(partial(send_scouts, setting, coupled, late, meeting))
        meeting = dataclasses.replace(meeting, **report._asdict())
    warn_of(runner.rejections())
    return meeting, runner


def _pilot(setting: Setting, coupled: Coupled) -> int | Meeting:
    """The lag to use, or else the failure: a few pairs try rising lags until nearly all meet.

    Lags are primes, and the one to use is never the pilot's own. A periodic chain's copies would
    meet at a multiple of the period, although it never mixes.
    """
    start = dataclasses.replace(setting.start, chains=_PILOT_CHAINS)
    lag, most = _FIRST_LAG, setting.max_steps
    while True:
        noise = setting.noise(Purpose.PILOT).for_run(lag)
        lead = setting.runner(coupled.alone, start, noise.for_run(Purpose.LEAD))
        with setting.bar(f"trying a lag of {lag:,}", lag + min(lag, most)) as bar:
            lead.advance(lag, bar)
            times = run_until_met(_pairs(coupled, lead, start, noise), min(lag, most), bar)
        if np.isfinite(slow := quantile_of(times, 0.99)):
            chosen = prime_from(max(min(2 * int(slow), most), _FIRST_LAG))
            return prime_from(lag + 1) if chosen == lag else chosen
        if lag >= most:
            return Meeting(times, _method(coupled, "L"), failure=_unmet(coupled, times, "pilot "))
        lag = prime_from(4 * lag if 8 * lag < most else most)


def _run(
    setting: Setting, coupled: Coupled, lag: int, planner: Planner | None
) -> tuple[Meeting, Runner, State]:
    """All the pairs at one lag. Also returns the leading chains at that time."""
    noise = setting.noise(Purpose.PAIRS).for_run(lag)
    lead = setting.runner(coupled.alone, setting.start, noise.for_run(Purpose.LEAD))
    checked = [time for time in _CHECKED if time <= min(lag, setting.max_steps)]
    alone, together = [], []
    with setting.bar("running ahead", lag) as bar:
        for time in checked:
            lead.advance(time - lead.steps, bar)
            alone.append(setting.recall(lambda: setting.cloud(lead.carry.state)))
        lead.advance(lag - lead.steps, bar)
    late = setting.cloud(lead.carry.state)

    runner = _pairs(coupled, lead, setting.start, noise, planner(lag) if planner else None)
    with setting.bar("coupling", setting.max_steps) as bar:
        for time in checked:
            runner.advance(time - runner.steps, bar)
            together.append(setting.recall(lambda: _clouds(setting, runner.carry.state)))
        times = run_until_met(runner, setting.max_steps, bar)

    moves = fetched(runner.carry.state.moves_apart).max(axis=0) if coupled.hold else None
    meeting = Meeting(times, _method(coupled, f"{lag:,}"), lag, moves, late)
    if np.isinf(times).any():
        failure: str | None = _unmet(coupled, times)
    elif not times.any():
        failure = "every chain was still at its start after the lag: the kernel may be stuck there"
    else:
        failure = _wrong_law(setting, meeting, alone, together)
    return dataclasses.replace(meeting, failure=failure), runner, lead.carry.state


def _clouds(setting: Setting, pairs: Pairs) -> tuple[Cloud, ...]:
    return setting.cloud(pairs.x), setting.cloud(pairs.y)


def _pairs(
    coupled: Coupled, lead: Runner, start: Start, noise: Noise, plan: Plan | None = None
) -> Runner:
    ahead = Resumed(lead.carry.state, {}, start.chains)
    return Runner(coupled, Paired(ahead, start), noise.for_run(Purpose.PAIRS), plan, job=lead.job)


def _wrong_law(
    setting: Setting, meeting: Meeting, alone: list[Cloud], together: list[tuple[Cloud, ...]]
) -> str | None:
    """Catch a coupling that gets its copies to meet by not moving them as the kernel would."""
    assert meeting.late is not None
    assert meeting.lag is not None
    rng, drift = setting.generator(Purpose.EVENTS), 2 * meeting.bound(meeting.lag, _FALSE_ALARM)
    for early, (x, y) in zip(alone, together, strict=True):
        behind = Contrast(early, rng).gap(y, _FALSE_ALARM)
        if behind > 0 or Contrast(meeting.late, rng).gap(x, _FALSE_ALARM) > drift:
            return (
                "coupled chains don't follow the kernel's law: check coupled_step, or that "
                "log_proposal and log_prob leave out no term but a constant"
            )
    return None


def _method(coupled: Coupled, lag: str) -> str:
    return f"{lag}-lag coupling ({coupled.description})"


def _unmet(coupled: Coupled, times: np.ndarray, kind: str = "") -> str:
    unmet = np.count_nonzero(np.isinf(times))
    reason = f"{unmet:,} of {len(times):,} {kind}pairs had not met within max_steps"
    if unmet < len(times):
        return reason
    periodic = "" if coupled.hold else ", be periodic (try averaged=True)"
    coupling = coupled.inner.coupling_name()
    return f"{reason}; the chain may be slow{periodic}, or need a better coupling than {coupling}"
