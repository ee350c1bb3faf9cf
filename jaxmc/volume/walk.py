"""What all walks in a body share. A state is the points in the rounded frame, as (axis, chain)."""

from dataclasses import replace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.draws import words
from jaxmc.core.kernel import Faults, Kernel
from jaxmc.core.noise import Noise
from jaxmc.core.trees import pytree
from jaxmc.volume.frame import Frame
from jaxmc.volume.oracles import members
from jaxmc.volume.schedules import Law

TINY = 1e-12  # stands for a slack that rounding has used up


def product(a: Array, b: Array) -> Array:
    """An accelerator's default would keep only ten bits."""
    return jnp.matmul(a, b, precision=lax.Precision.HIGHEST)


def fractions(noise: Noise, rows: int, chains: int, stream: int, dtype: Any) -> Array:
    """Uniform on (0, 1), and exactly symmetric about 1/2, shaped (row, chain)."""
    return ((words(noise, rows, chains, stream) >> 8 | 1).astype(np.int32)).astype(dtype) * 2.0**-24


@pytree
class Shape:
    """A `Frame` on the device. Inside a ball, z @ (bend @ z + 2 tilt) is at most 1."""

    functions: tuple[Any, ...]
    origin: Array
    basis: Array
    inverse: Array
    faces: Array
    weights: Array
    bends: Array
    tilts: Array

    @classmethod
    def of(cls, frame: Frame) -> Self:
        (origin, basis, _), balls, dim = frame.place, frame.constraints.balls, frame.dim
        room = [1 - ball.offsets @ ball.offsets for ball in balls]
        bends = [b.matrix.T @ b.matrix / r for b, r in zip(balls, room, strict=True)]
        tilts = [-b.offsets @ b.matrix / r for b, r in zip(balls, room, strict=True)]
        curved = np.reshape(bends, (-1, dim, dim)), np.reshape(tilts, (-1, dim))
        arrays = jax.device_put(
            (origin, basis, frame.place.inverse(), frame.faces, frame.weights, *curved)
        )
        return cls(tuple(oracle.function for oracle in frame.oracles), *arrays)

    def placed(self, z: Array) -> Array:
        return self.origin[:, None] + product(self.basis, z)

    def ball_slacks(self, z: Array) -> Array:
        return 1 - jnp.sum(z[None] * (product(self.bends, z) + 2 * self.tilts[..., None]), axis=1)

    def accepts(self, x: Array) -> Array:
        """By the membership functions, of points in the body's own coordinates."""
        return jnp.all(jnp.stack([members(function, x) for function in self.functions]), axis=0)


@pytree
class Walk(Kernel):
    """A kernel that keeps `law` in a body. `scale` is the spread of that law along one axis."""

    shape: Shape
    law: Law
    scale: Any

    def suited(self, law: Law, scale: float) -> Self:
        """It needs no new compilation."""
        as_float = self.shape.origin.dtype.type
        return replace(self, law=jax.tree.map(as_float, law), scale=as_float(scale))

    def init(self, positions: Array) -> Array:
        dim = len(self.shape.origin)
        if getattr(positions, "shape", ())[1:] != (dim,):
            raise ValueError(f"a start in this body is a point with {dim:,} coordinates")
        x = positions.astype(self.shape.origin.dtype).T
        return product(self.shape.inverse, x - self.shape.origin[:, None])

    def positions(self, state: Array) -> Array:
        return self.shape.placed(state).T

    def named_start(self, name: str | None, noise: Noise, chains: int) -> Array:
        if name not in (None, "center"):
            return super().named_start(name, noise, chains)
        return jnp.zeros((len(self.shape.inverse), chains), self.shape.origin.dtype)

    def start_faults(self, positions: Array) -> Faults:
        shape, z = self.shape, self.init(positions)
        sizes = abs(shape.origin)[:, None] + product(abs(shape.basis), 1 + abs(z))
        inside = jnp.all(abs(shape.placed(z) - positions.T) <= 1e-4 * sizes, axis=0)
        # A point on the boundary may have been rounded across it.
        blur = 1e-5 + 4 * jnp.finfo(z.dtype).eps * product(abs(shape.inverse), sizes).max(axis=0)
        near = z * (1 - jnp.minimum(blur, 0.5))[None]
        slacks = jnp.concatenate([1 - product(shape.faces, near), shape.ball_slacks(near)])
        inside &= jnp.all(slacks >= 0, axis=0)
        if shape.functions:
            inside &= shape.accepts(shape.placed(near))
        return {"the start is outside the body": ~inside}

    def differ(self, state: Array, other: Array) -> Array:
        return jnp.any(state != other, axis=0)
