"""Energy and magnetisation, counted on the packed state."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core.observers import Observer
from jaxmc.ising.layout import Group
from jaxmc.ising.model import Model
from jaxmc.ising.packed import Packed


def distance(state: Packed, others: Sequence[Array]) -> Array:
    """Per chain, at how many sites the state differs from other parts, which may broadcast."""

    def unequal(words: Array, other: Array) -> Array:
        return (words ^ other)[:, :, None]

    return state.count(*(partial(unequal, *pair) for pair in zip(state.parts, others, strict=True)))


def height(bottom: Array, kernel: Any, state: Packed) -> Array:
    """Per chain, at how many sites the spins differ from the position `bottom`."""
    return distance(state, kernel.repeat(bottom, 1).parts)


def _sum_of_spins(kernel: Any, state: Packed) -> Array:
    sites = _model_of(kernel, state).sites
    return 2 * state.count(*(partial(jnp.expand_dims, part, 2) for part in state.parts)) - sites


def _sum_of_bonds(kernel: Any, state: Packed) -> Array:
    """Per chain, the sum over edges of sign_uv s_u s_v."""

    def broken(group: Group) -> Array:
        words = group.read_all(state.facing(0), against=state.parts[0])
        return words.reshape(len(words), -1, *words.shape[3:])

    groups = [group for group in _model_of(kernel, state).layout.groups if group.part == 0]
    ends = sum(
        g.neighbours.size if g.degree is None else g.degree.sum(dtype=np.int32) for g in groups
    )
    total = ends - 2 * state.count(*(partial(broken, group) for group in groups))
    # With two parts, every edge has one end in the first. With one, both its ends were counted.
    return total if len(state.parts) == 2 else total // 2


def _model_of(kernel: Any, state: Any) -> Model:
    if not isinstance(state, Packed):
        raise TypeError(
            "ising.energy and ising.magnetization need an Ising kernel; with another kernel, "
            "observe a function of the position, such as model.energy"
        )
    return kernel.model


def _mean_spin(kernel: Any, spins: Array) -> Array:
    return spins.astype(kernel.model.field.dtype) / kernel.model.sites


def _energy_per_spin(kernel: Any, bonds: Array, spins: Array) -> Array:
    return kernel.model.energy_of_sums(bonds, spins) / kernel.model.sites


magnetization = Observer.of(_sum_of_spins, combine=_mean_spin)
"""The mean spin."""

energy = Observer.of(_sum_of_bonds, _sum_of_spins, combine=_energy_per_spin)
"""The energy per spin."""
