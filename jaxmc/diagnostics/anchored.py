"""With pi known, each chain is coupled to one that starts in pi, and so stays in it.

Then TV(p_t, pi) <= P(not yet equal at t), a binomial proportion. No mode can be missed.
"""

import numpy as np

from jaxmc.core.kernel import Solution
from jaxmc.core.runner import Runner
from jaxmc.core.starts import resolve_start
from jaxmc.diagnostics.laws import Law
from jaxmc.diagnostics.lower import Reference
from jaxmc.diagnostics.meeting import Meeting
from jaxmc.diagnostics.pairs import HOLD, Coupled, Paired, run_until_met
from jaxmc.diagnostics.setting import Purpose, Setting


def anchored(setting: Setting, solution: Solution, pi: np.ndarray, averaged: bool) -> Meeting:
    """For the averaged law, pairs that a period would keep apart pause at random."""
    if solution.period > 1 and not averaged:
        failure = f"the chain has period {solution.period:,}, so its law cycles; try averaged=True"
        return Meeting(np.full(setting.chains, np.inf), "no coupling", failure=failure)
    draws = setting.generator(Purpose.LEAD).choice(solution.positions, setting.chains, p=pi)
    origin = Paired(setting.start, resolve_start(None, draws, None))
    for hold in (0.0, HOLD)[solution.period > 1 : 1 + averaged]:
        coupled = Coupled(setting.kernel, hold)
        runner = Runner(coupled, origin, setting.noise(Purpose.PAIRS).for_run(bool(hold)))
        with setting.bar("coupling", setting.max_steps) as bar:
            times = run_until_met(runner, setting.max_steps, bar)
        if np.isfinite(times).all():
            break
    moves = np.asarray(runner.carry.state.moves_apart).max(axis=0)
    method = f"coupling with stationary chains ({coupled.description})"
    return Meeting(times, method, moves=np.where(np.isinf(times), times, moves) if hold else None)


def reference_of(solution: Solution, pi: np.ndarray) -> Reference:
    order = np.argsort(solution.positions)
    return Reference(Law(pi[order], solution.positions[order][:-1] + 0.5), "the known law")
