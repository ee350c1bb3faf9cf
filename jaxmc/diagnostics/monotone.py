"""Both bounds for a monotone kernel, from its bottom and top copies."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core.devices.fetching import fetched
from jaxmc.core.functions import refreshed
from jaxmc.core.kernel import Kernel, Order, State
from jaxmc.core.observers import Observable, as_observable, measure
from jaxmc.core.xla import tuned_jit
from jaxmc.diagnostics.clouds import check_statistics
from jaxmc.diagnostics.events import Events
from jaxmc.diagnostics.meeting import Meeting, meeting_times
from jaxmc.diagnostics.sandwich import Extremes, Sandwich
from jaxmc.diagnostics.setting import Setting

_HOST_BYTES = 48  # per value, while events are counted


def monotone(
    setting: Setting, order: Order, worst_case: bool, alpha: float
) -> tuple[Meeting, np.ndarray]:
    """The meeting times, and a lower bound for each of the setting's first times."""
    kernel, max_steps = setting.kernel, setting.max_steps
    origin = Extremes.of(order, setting.chains, None if worst_case else setting.start)
    # From the extremes it is the height that is slowest to settle; from elsewhere it may not be.
    height = refreshed(as_observable("each statistic", order.height))
    observables = [height, *(setting.statistics if worst_case else setting.all_statistics)]
    needed = _HOST_BYTES * len(observables) * len(origin.starts) * origin.chains
    setting.require_on_host(needed)

    runner, events = setting.runner(Sandwich(kernel), origin, setting.root), Events(origin.chains)
    events.keep_in(setting.job.journal)
    measure_copies = _compiled_measure()

    def look() -> bool | None:
        """Whether all have met. None takes no room in the journal."""
        copies = runner.carry.state
        apart = fetched(copies.apart).copy()
        if not runner.steps:
            runner.require_room(measure_copies, kernel, copies.states, observables)
        if not events.complete:
            values = fetched(measure_copies(kernel, copies.states, observables))
            events.record(np.array(values, np.float64), apart, last=runner.steps == max_steps)
        return not apart.any() or None

    with setting.bar("coupling", max_steps) as bar:
        for time in setting.times():
            runner.advance(time - runner.steps, bar)
            if setting.recall(look):
                break

    times = meeting_times(runner.carry.state)
    # Times are tested in rising order, and the first failure ends the testing: hence the running
    # minimum, and no correction for the number of times.
    return Meeting(times, "monotone coupling"), np.minimum.accumulate(events.lower_bounds(alpha))


def _measure_copies(
    kernel: Kernel, states: tuple[State, ...], observables: list[Observable]
) -> list[Array]:
    """Each observable's values, shaped (copy, chain)."""
    by_copy = list(map(jax.jit(lambda state: measure(kernel, state, observables)), states))
    check_statistics(by_copy[0])
    return [jnp.stack(copies) for copies in zip(*by_copy, strict=True)]


_compiled_measure = tuned_jit(_measure_copies)
