"""The Ising model: its graph, its numbers and its energy."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxmc.core.trees import pytree, static
from jaxmc.host.checks import is_traced
from jaxmc.ising.layout import Layout


@pytree
class Model:
    """H(s) = -sum over edges of J_uv s_u s_v - h sum over sites of s_u, with pi ~ exp(-beta H).

    Build one with `lattice` or `graph`.

    Attributes:
        coupling: J. The weight J_uv of an edge is J times its sign.
        field: h.
        edges: Pairs of sites, shaped (m, 2). A lattice's sites are numbered in C order.
        signs: +1, -1 or 0 per edge.
        shape: The shape of one position.
    """

    coupling: Array
    field: Array
    edges: Array
    signs: Array
    layout: Layout
    shape: tuple[int, ...] = static()
    name: str = static()

    @property
    def sites(self) -> int:
        return math.prod(self.shape)

    @property
    def colors(self) -> Array:
        """Each site's turn in a sweep, shaped like a position. Neighbours never share a turn."""
        return self.layout.colors.reshape(self.shape)

    def energy(self, spins: ArrayLike) -> Array:
        """The total energy H of +-1 spins. Leading axes are a batch.

        >>> from jaxmc import ising
        >>> float(ising.lattice((4, 4), field=0.5).energy(np.ones((4, 4))))
        -40.0
        """
        array: Any = spins if is_traced(spins) else np.asarray(spins)
        batch = array.shape[: max(array.ndim - len(self.shape), 0)]
        if array.shape != batch + self.shape:
            raise ValueError(f"spins must end in shape {self.shape}; got {array.shape}")
        if not is_traced(array) and np.any(not_spins(array)):
            raise ValueError(f"spins must be +1 or -1; got {array[not_spins(array)][0]}")
        s = jnp.asarray(array).reshape(*batch, self.sites).astype(np.int8)
        signs = jnp.expand_dims(self.signs, range(len(batch)))
        bonds = signs * s[..., self.edges[:, 0]] * s[..., self.edges[:, 1]]
        return self.energy_of_sums(bonds.sum(-1, dtype=np.int32), s.sum(-1, dtype=np.int32))

    def energy_of_sums(self, bonds: Array, spins: Array) -> Array:
        """H from the whole numbers sum(sign_uv s_u s_v) and sum(s_u)."""
        real = self.coupling.dtype
        return -self.coupling * bonds.astype(real) - self.field * spins.astype(real)

    def __repr__(self) -> str:
        if is_traced(self) or np.ndim(self.coupling):
            return f"Ising model: {self.name}"
        signs = np.asarray(self.signs)
        prefix = "" if np.all(signs >= 0) else "-" if np.all(signs <= 0) else "+-"
        return f"Ising model: {self.name}, J = {prefix}{self.coupling:g}, h = {self.field:g}"


def check_model(model: Any) -> None:
    if not isinstance(model, Model):
        raise TypeError(
            f"model must come from ising.lattice or ising.graph; got {type(model).__name__}"
        )


def not_spins(values: Any) -> Any:
    """Elementwise, for NumPy or JAX arrays: whether a value is anything but +1 and -1."""
    return (abs(values) != 1) | (values.imag != 0)
