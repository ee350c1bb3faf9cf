"""A kernel from a user's function that moves one chain."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from jax import Array

from jaxmc.core.batching import has_nan, like, per_chain, widened, with_keys
from jaxmc.core.functions import function_of
from jaxmc.core.kernel import Faults, Kernel, Position, where_chains
from jaxmc.core.noise import Noise
from jaxmc.core.trees import pytree

_State = tuple[Position, Array]  # positions, and whether each has ever held a NaN
_CoupledStep = Callable[[Array, Position, Position], tuple[Position, Position]]


def from_step(
    step: Callable[[Array, Position], Position],
    coupled_step: _CoupledStep | None = None,
    *,
    log_density: Callable[[Position], Array] | None = None,
) -> Kernel:
    """The kernel that moves each chain by `step(key, position)`, with a fresh key every time.

    A position is an array or a pytree of arrays, and `step` returns one of the same shape. Bind
    numbers with `jax.tree_util.Partial` so that a new value doesn't recompile.

    The other two arguments serve `mixing`. `coupled_step(key, x, y)` returns a pair, each of which
    has moved by the law of `step`, and which should often be equal; by default both get `step`
    with the same key. `log_density` is the target's, and guides the search for other modes.

    >>> import jax, jaxmc
    >>> kernel = from_step(lambda key, x: 0.5 * x + jax.random.normal(key))
    >>> jaxmc.sample(jax.random.key(0), kernel, start=0.0, chains=8, steps=10).final.shape
    (8,)
    """
    return FromStep(
        function_of("step", "(key, position)", step),
        None if coupled_step is None else function_of("coupled_step", "(key, x, y)", coupled_step),
        None if log_density is None else function_of("log_density", "a position", log_density),
    )


class OwnMove(Kernel):
    """A kernel that leaves the move to a user's function, and watches it for NaN."""

    @property
    def title(self) -> str:
        return "step"

    @abstractmethod
    def move_all(self, noise: Noise, positions: Position) -> Position: ...

    def move_pair(self, noise: Noise, positions: Position, other: Position) -> tuple[Any, Any]:
        return self.move_all(noise, positions), self.move_all(noise, other)

    def init(self, positions: Position) -> _State:
        return widened(self.title, self.move_all, positions), has_nan(positions)

    def step(self, noise: Noise, state: _State) -> tuple[_State, dict[str, Array]]:
        return _checked(self.move_all(noise, state[0]), state), {}

    def coupled_step(self, noise: Noise, state: _State, other: _State) -> tuple[_State, _State]:
        x, y = self.move_pair(noise, state[0], other[0])
        return _checked(x, state), _checked(y, other)

    def positions(self, state: _State) -> Position:
        return state[0]

    def start_faults(self, positions: Position) -> Faults:
        return {"the start is NaN": has_nan(positions)}

    def faults(self, state: _State) -> Faults:
        return {f"{self.title} returned NaN": state[1]}

    def select_chains(self, mask: Array, state: _State, other: _State) -> _State:
        return where_chains(mask, state, other)

    def hidden_part(self, state: _State) -> Array:
        return state[1]

    def restore(self, positions: Position, hidden: Array) -> _State:
        return positions, hidden


def _checked(moved: Position, state: _State) -> _State:
    return moved, state[1] | has_nan(moved)


@pytree
class FromStep(OwnMove):
    """A one-chain step, batched."""

    move: Callable[[Array, Position], Position]
    coupled: _CoupledStep | None
    log_density: Callable[[Position], Array] | None

    def move_all(self, noise: Noise, positions: Position) -> Position:
        return like("step", with_keys(self.move, noise, positions), positions)

    def move_pair(self, noise: Noise, positions: Position, other: Position) -> tuple[Any, Any]:
        if self.coupled is None:
            return super().move_pair(noise, positions, other)
        pair = with_keys(self.coupled, noise, positions, other)
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise TypeError("coupled_step must return a pair of positions, (x, y)")
        return like("coupled_step", pair[0], positions), like("coupled_step", pair[1], positions)

    def coupling_name(self) -> str:
        return super().coupling_name() if self.coupled is None else "the given coupled step"

    def energy_of(self, state: _State) -> Array | None:
        if self.log_density is None:
            return None
        return -per_chain("log_density", self.log_density, state[0], axis=0)
