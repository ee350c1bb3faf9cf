"""How the arrays of a pytree are divided among devices."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxmc.core.devices.fetching import fetched, is_key, is_shared, like_key
from jaxmc.core.devices.padding import Padded, is_padded, with_length
from jaxmc.core.memory import size_of

AXIS = "jaxmc_chains"
WHOLE: Any = -1
"""In place of an axis: every device has all of the array."""


@dataclass(frozen=True)
class Split:
    """An axis, or `WHOLE`, for each leaf. Inside a user's trace nothing needs padding."""

    mesh: Mesh
    axes: tuple[int, ...]
    pads: bool = True

    def constrained(self, tree: Any) -> Any:
        """In compiled code, tell XLA where the arrays belong."""
        return self._map(lambda x, axis: lax.with_sharding_constraint(x, self._on(axis)), tree)

    def as_result(self, tree: Any) -> Any:
        """In compiled code, the form in which the arrays can be returned."""

        def pad(x: Any, axis: int) -> Any:
            spare = [(0, b - a) for a, b in zip(x.shape, self._shape(x, axis), strict=True)]
            if x.shape == self._shape(x, axis):
                return x
            padded = jnp.pad(jax.random.key_data(x), [*spare, (0, 0)]) if is_key(x) else None
            padded = jnp.pad(x, spare) if padded is None else like_key(padded, x)
            return Padded(
                lax.with_sharding_constraint(padded, self._on(axis)),
                axis,
                x.shape[axis],
                len(x.shape),
            )

        return self._map(pad, self.constrained(tree))

    def placed(self, tree: Any) -> Any:
        """On the host, that same form. A leaf is anything with a shape that can be sliced."""
        return self._map(self._place, tree)

    def size_of(self, tree: Any) -> int:
        """The bytes on each device."""
        shares = self._map(lambda x, axis: size_of(x) // (1 if axis < 0 else self.mesh.size), tree)
        return sum(jax.tree.leaves(shares))

    @contextmanager
    def announced(self) -> Iterator[None]:
        """While tracing, let `device_count` see the mesh."""
        with jax.sharding.use_abstract_mesh(self.mesh.abstract_mesh):
            yield

    def _place(self, x: Any, axis: int) -> Any:
        array = x.array if is_padded(x) else x
        if (
            not hasattr(x, "shape")
            or getattr(getattr(array, "sharding", 0), "mesh", 0) == self.mesh
        ):
            return x
        shape, sharding = self._shape(x, axis), self._on(axis)
        if is_key(x):
            data = self._place(jax.tree.map(jax.random.key_data, x), axis)
            keys = like_key(data.array if is_padded(data) else data, array)
            return keys if shape == x.shape else Padded(keys, axis, x.shape[axis], len(shape))
        moves = isinstance(x, jax.Array) and (is_shared(x) or sharding.is_fully_addressable)
        if moves and shape == x.shape:
            return jax.device_put(x, sharding)
        source = fetched(x)

        def part(index: Any) -> np.ndarray:
            found = np.asarray(source[index])
            spare = [
                (0, b - a) for a, b in zip(found.shape, sharding.shard_shape(shape), strict=True)
            ]
            return found if shape == x.shape else np.pad(found, spare)

        whole = jax.make_array_from_callback(shape, sharding, part)
        return whole if shape == x.shape else Padded(whole, axis, x.shape[axis], len(x.shape))

    def _shape(self, x: Any, axis: int) -> tuple[int, ...]:
        if axis == WHOLE or not self.pads:
            return x.shape
        return with_length(x.shape, axis, x.shape[axis] + -x.shape[axis] % self.mesh.size)

    def _on(self, axis: int) -> NamedSharding:
        names = () if axis == WHOLE else (*[None] * axis, AXIS)
        return NamedSharding(self.mesh, PartitionSpec(*names))

    def _map(self, function: Any, tree: Any) -> Any:
        leaves, structure = jax.tree.flatten(tree, is_leaf=is_padded)
        return jax.tree.unflatten(
            structure, [function(*x) for x in zip(leaves, self.axes, strict=True)]
        )


def uniformly(mesh: Mesh, tree: Any, axis: int) -> Split:
    return Split(mesh, (axis,) * len(jax.tree.leaves(tree)))


def device_count() -> int:
    """Among how many devices the chains of the code that is being traced are divided."""
    return jax.sharding.get_abstract_mesh().shape.get(AXIS, 1)
