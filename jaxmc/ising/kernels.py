"""The heat-bath kernel."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from jaxmc.core.kernel import Faults, Kernel, Order
from jaxmc.core.noise import Noise
from jaxmc.core.observers import Observer, measure
from jaxmc.core.parameters import parameter
from jaxmc.core.trees import pytree
from jaxmc.ising import observables
from jaxmc.ising.graphs import gauge
from jaxmc.ising.model import Model, check_model, not_spins
from jaxmc.ising.packed import Packed
from jaxmc.ising.sweep import sweep
from jaxmc.ising.thresholds import Thresholds, thresholds


def heat_bath(model: Model, beta: Any) -> "HeatBath":
    """Gibbs sampling of an Ising model, one colour after another. One step is one sweep.

    Each spin becomes +1 with probability 1 / (1 + exp(-2 beta (sum_v J_uv s_v + h))). Positions
    are arrays of +-1 in the model's shape. The named starts are "up", "down" and "random", which
    is the default. `beta` may be traced.

    >>> from jaxmc import ising
    >>> heat_bath(ising.lattice((32, 32)), beta=0.4)
    Heat bath at beta = 0.4 on the Ising model: 32x32 torus, J = 1, h = 0
    """
    check_model(model)
    return HeatBath(model, parameter("beta", beta, least=0))


@pytree
class HeatBath(Kernel):
    """Build one with `heat_bath`."""

    model: Model
    beta: Array

    @property
    def table(self) -> Thresholds:
        """Derived where it is used, so it can't go stale. XLA moves it out of the runner's loop."""
        if jnp.ndim(self.beta) or self.model.field.ndim:
            raise ValueError("this is a batch of kernels from vmap: call sample inside the vmap")
        reach = max(group.width for group in self.model.layout.groups)
        return thresholds(self.beta, self.model.coupling, self.model.field, reach)

    def step(self, noise: Noise, state: Packed) -> tuple[Packed, dict[str, Array]]:
        return sweep(noise, self.table, self.model.layout, state), {}

    def init(self, positions: Array) -> Packed:
        return Packed.pack(self.model.layout, positions.reshape(-1, self.model.sites))

    def positions(self, state: Packed) -> Array:
        return state.unpack(self.model.layout).reshape(-1, *self.model.shape)

    def repeat(self, position: Array, chains: int) -> Packed:
        return Packed.repeat(self.model.layout, position.ravel(), chains)

    def named_start(self, name: str | None, noise: Noise, chains: int) -> Packed:
        if name in (None, "random"):
            return Packed.of(self.model.layout, chains, lambda word, row: noise.bits(word, row)[0])
        if name not in ("up", "down"):
            raise ValueError(f'start must be "up", "down", "random" or spins; got {name!r}')
        return self.repeat(jnp.full(self.model.shape, 1 if name == "up" else -1, np.int8), chains)

    def start_faults(self, positions: Any) -> Faults:
        shape = jax.tree.map(lambda x: x.shape[1:], positions)
        if shape != self.model.shape:
            raise ValueError(
                f"a start must be an array of the model's shape, {self.model.shape}; got {shape} "
                "(start is one position, and starts is one per chain)"
            )
        wrong = not_spins(positions).reshape(-1, self.model.sites).any(axis=1)
        return {"the start has a value other than +1 and -1": wrong}

    def faults(self, state: Packed) -> Faults:
        wrong = jnp.broadcast_to(~self.table.valid, state.chains)
        return {"beta is negative, or beta, coupling or field is not finite": wrong}

    def observe(self, function: Callable[[Array], Any], state: Packed) -> Any:
        # A dot product of int8 spins would wrap at 127.
        return jax.vmap(function)(self.positions(state).astype(np.int32))

    def differ(self, state: Packed, other: Packed) -> Array:
        return observables.distance(state, other.parts) > 0

    def dispersed(self, noise: Noise, positions: Array) -> Array:
        """Random spins, and in the first two chains all up and all down."""
        spins = self.positions(self.named_start("random", noise, len(positions)))
        return spins.at[0].set(1).at[1].set(-1).astype(positions.dtype)

    def select_chains(self, mask: Array, state: Packed, other: Packed) -> Packed:
        return state.where(mask, other)

    def energy_of(self, state: Packed) -> Array:
        return measure(self, state, [observables.energy])[0] * self.model.sites

    def order(self) -> Order:
        """The order in which the top satisfies every bond: all up, for a ferromagnet."""
        model = self.model
        weights = np.asarray(model.signs) * np.sign(float(model.coupling))
        flipped = gauge(model.sites, np.asarray(model.edges), weights)
        if flipped is None:
            raise ValueError(
                "exact samples need a monotone kernel, and this model is "
                "frustrated: some cycle has an odd number of negative couplings"
            )
        top = np.where(flipped, -1, 1).astype(np.int8).reshape(model.shape)
        return Order(-top, top, Observer.of(Partial(observables.height, -top)))

    def statistics(self) -> tuple[Observer, ...]:
        return (observables.energy,)

    def __repr__(self) -> str:
        try:
            return f"Heat bath at beta = {self.beta:g} on the {self.model}"
        except TypeError:  # a traced or batched beta
            return f"Heat bath on the {self.model}"
