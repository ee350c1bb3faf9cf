"""Scouts: chains from far away, which must be able to meet the others.

If all chains start in one of two modes, every pair meets and the bound says "mixed". A scout in
the other mode shows this to be false. It is a search, so it can miss.
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core.batching import chains_last, count_chains
from jaxmc.core.devices.fetching import fetched
from jaxmc.core.faults import raise_faults
from jaxmc.core.flat import flatten
from jaxmc.core.kernel import Kernel, Position, State, where_chains
from jaxmc.core.positions import unpack
from jaxmc.core.starts import Resumed, Start, resolve_start
from jaxmc.core.storage.codec import storable
from jaxmc.core.xla import tuned_jit
from jaxmc.diagnostics.meeting import Meeting
from jaxmc.diagnostics.pairs import Coupled, Paired, quantile_of, run_until_met
from jaxmc.diagnostics.placement import Party, place, take
from jaxmc.diagnostics.scores import centre_and_spread
from jaxmc.diagnostics.setting import Purpose, Setting

_TRIES = 3
_MOST_LATE = 4096  # chains that the scouts are placed by, and paired with


@storable
class Report(NamedTuple):
    scouts: int
    stuck: list[np.ndarray] | None = None  # the leaves of their positions
    failure: str | None = None


def send_scouts(setting: Setting, coupled: Coupled, ahead: State, meeting: Meeting) -> Report:
    kernel, late = setting.kernel, fetched(_first_positions()(setting.kernel, ahead))
    setting, placing = setting.aside(), setting.aside(tracked=False)
    coupled = dataclasses.replace(coupled, watchful=False)
    shortest, sent = max(200, 4 * int(quantile_of(meeting.times, 0.9))), 0
    # A barrier that is crossed within this many steps has been crossed by many of the pairs.
    longest = max(shortest, min(setting.chains * (meeting.lag or 0) // 32, setting.max_steps))
    given = setting.scouts
    parties = (
        [Party(_of_user(setting, given))] if isinstance(given, Start) else place(placing, late)
    )
    for number, (positions, worthy, settled) in enumerate(parties):
        count = count_chains(positions, 0)
        state, unmet = _state_of(kernel, positions, take(late, 0, count))
        unmet, path = np.asarray(unmet) & worthy, []
        sent += int(unmet.sum())
        for attempt in range(_TRIES):
            budget = min(shortest * 4**attempt, longest)
            partners = resolve_start(None, take(late, attempt * count, count), None)
            noise = setting.noise(Purpose.SCOUTS).for_run(1 + _TRIES * number + attempt)
            runner = setting.runner(coupled, Paired(Resumed(state, {}, count), partners), noise)
            with setting.bar("scouting", budget) as bar:
                unmet &= np.isinf(run_until_met(runner, budget, bar))
            state = runner.carry.state.x
            path.append(jax.device_get(unpack(kernel, state)))
            if not unmet.any():
                break
        if not settled and unmet.any():
            unmet &= _lingers(late, path)
        if unmet.any():
            stuck = jax.tree.map(lambda x, rows=unmet: x[rows], path[-1])
            return Report(
                sent, jax.tree.leaves(stuck), _failure(stuck, int(unmet.sum()), sent, settled)
            )
    return Report(sent)


_first_positions = tuned_jit(
    lambda kernel, state: jax.tree.map(lambda x: x[:_MOST_LATE], kernel.positions(state))
)


def _of_user(setting: Setting, start: Start) -> Position:
    state, faults = start.build(setting.kernel, setting.noise(Purpose.SCOUTS))
    raise_faults({f"among the scouts, {what}": flags for what, flags in faults.items()})
    return jax.device_get(unpack(setting.kernel, state))


@jax.jit
def _state_of(kernel: Kernel, positions: Position, stand_ins: Position) -> tuple[State, Array]:
    """The scouts' state, with late chains for those outside the support, and which are real."""
    positions = jax.tree.map(lambda x, y: x.astype(y.dtype), positions, stand_ins)
    invalid = jnp.zeros(count_chains(positions, 0), bool)
    for flags in kernel.start_faults(positions).values():
        invalid |= flags
    if (energy := kernel.energy_of(kernel.init(positions))) is not None:
        invalid |= ~jnp.isfinite(energy)
    return kernel.init(where_chains(invalid, stand_ins, positions)), ~invalid


def _lingers(late: Position, path: list[Position]) -> np.ndarray:
    """Scouts that had no density to climb may be still on their way in."""
    centre, spread = centre_and_spread(np.asarray(flatten(chains_last(late)), np.float64))
    earlier, last = (
        np.linalg.norm((np.asarray(flatten(chains_last(x)), np.float64) - centre) / spread, axis=0)
        for x in (path[0], path[-1])
    )
    return last > earlier - 4


def _failure(stuck: Position, count: int, sent: int, settled: bool) -> str:
    def brief(x: np.ndarray) -> str:
        return " ".join(np.array2string(x[0], precision=3, threshold=12, separator=", ").split())

    where = str(jax.tree.map(brief, stuck)).replace("'", "")
    hint = "" if settled else " (or the scouts need the log_density, to find their way back)"
    return (
        f"{count:,} of {sent:,} scouts could not meet the chains, so the target may have another "
        f"mode{hint}; one sits at {where}"
    )
