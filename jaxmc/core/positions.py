"""From a runner's state to positions, which may take far more room."""

from typing import Any

import jax

from jaxmc.core import memory
from jaxmc.core.devices.choice import holding
from jaxmc.core.devices.fetching import for_user
from jaxmc.core.devices.split import Split
from jaxmc.core.kernel import Kernel, Position, State
from jaxmc.core.xla import tuned_jit


def _positions(kernel: Kernel, state: State, *, split: Split | None) -> Position:
    if split is None:
        return kernel.positions(state)
    with split.announced():
        positions = kernel.positions(state)
    return split.as_result(positions)


_compiled = tuned_jit(_positions, static_argnames="split")


def require_positions(kernel: Kernel, state: State) -> Split | None:
    """Refuse a state whose positions can't fit in memory. Returns how they are to be divided."""
    devices, shapes = holding(state), _compiled().eval_shape(kernel, state, split=None)
    split = devices.split(shapes, jax.tree.map(lambda _: 0, shapes))
    needed = memory.size_of(shapes) if split is None else split.size_of(shapes)
    devices.cluster.together(
        lambda: memory.require(needed, "storing the positions", "use fewer chains", devices.local)
    )
    return split


def positions_of(kernel: Kernel, state: State) -> Any:
    """On the devices of the state, and so perhaps padded."""
    with (devices := holding(state)).in_use():
        return _compiled()(devices.copied(kernel), state, split=require_positions(kernel, state))


def unpack(kernel: Kernel, state: State) -> Position:
    return for_user(positions_of(kernel, state))
