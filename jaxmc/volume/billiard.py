"""The billiard walk in a polytope (Gryazina and Polyak 2014).

Under a Gaussian the ball flies along arcs of an ellipse (Pakman and Paninski 2014). Times are
measured as tau = 2 tan(omega t / 2) / omega, in which an arc is rational and a hit is the root of
a quadratic. Without a Gaussian, omega is 0 and tau is the time itself.
"""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.draws import normals
from jaxmc.core.noise import Noise
from jaxmc.core.trees import pytree
from jaxmc.core.xla import look_up, materialize
from jaxmc.volume.frame import Frame
from jaxmc.volume.schedules import UNIFORM
from jaxmc.volume.walk import TINY, Shape, Walk, product

_FLIGHT = 1.5  # in spreads
_TABULATED = 4096  # faces


@pytree
class Billiard(Walk):
    """A step is one flight with a fresh velocity. It is undone if it bounces too often."""

    mirrors: Array  # per face, the change in velocity for each unit of speed toward it
    echoes: Array | None  # the same, as each face sees it

    @classmethod
    def of(cls, frame: Frame) -> Self:
        faces = frame.faces
        mirrors = -2 * faces / np.maximum(np.sum(faces**2, axis=1, keepdims=True), TINY)
        echoes = mirrors @ faces.T if len(faces) <= _TABULATED else None
        return cls(Shape.of(frame), UNIFORM, 1.0, *jax.device_put((mirrors, echoes)))

    def step(self, noise: Noise, state: Array) -> tuple[Array, dict[str, Array]]:
        faces, (dim, chains) = self.shape.faces, state.shape
        stiffness = 2 * self.law.beta  # omega**2
        # Within a quarter of a period, no face is hit that the ball is now moving away from.
        flight = jnp.minimum(_FLIGHT * self.scale, 2 * lax.rsqrt(stiffness))

        def rates(heights: Array, speeds: Array) -> Array:
            """1 / tau for hitting each face."""
            slacks = jnp.maximum(1 - heights, TINY)
            square = speeds**2 - stiffness * slacks * (1 + heights)
            found = (speeds + jnp.sqrt(abs(square))) / (2 * slacks)
            return jnp.where((speeds > 0) & (square > 0), found, 0)

        def bounce(loop: tuple[Any, ...]) -> tuple[Any, ...]:
            heights, speeds, left, count = loop
            found = materialize(lambda: rates(heights, speeds))
            soonest = found.max(axis=1, keepdims=True)
            # Two maxima of floats take a fifth of the time of one argmax.
            index = lax.broadcasted_iota(found.dtype, found.shape, 1)
            face = materialize(lambda: jnp.where(found == soonest, index, 0)).max(axis=1)
            face = face.astype(np.int32)
            height, speed = (
                look_up(x, np.arange(chains), face)[:, None] for x in (heights, speeds)
            )
            tau = jnp.minimum(1 / soonest, left)
            h = stiffness * tau**2 / 4
            cos, sin = (1 - h) / (1 + h), tau / (1 + h)
            impact = jnp.where(tau < left, cos * speed - stiffness * sin * height, 0)
            cos, sin, impact, face = materialize(lambda: (cos, sin, impact, face))
            return (
                cos * heights + sin * speeds,
                cos * speeds - stiffness * sin * heights + impact * self._echo(face),
                (left - tau) / (1 + stiffness * left * tau / 4),
                count + 1,
            )

        velocity = normals(noise, dim, chains, 0, state.dtype)
        first: Any = (
            *(product(x.T, faces.T) for x in (state, velocity)),
            jnp.full((chains, 1), flight, state.dtype),
            0,
        )
        heights, _, left, _ = lax.while_loop(
            lambda loop: (loop[2].max() > 0) & (loop[3] < 10 * dim + 50), bounce, first
        )
        moved = product(heights, faces * self.shape.weights[:, None]).T
        landed = (left[:, 0] == 0) & (jnp.sum(moved**2, axis=0) <= self.law.cap)
        return jnp.where(landed[None], moved, state), {}

    def _echo(self, face: Array) -> Array:
        if self.echoes is None:
            return product(self.mirrors[face], self.shape.faces.T)
        return look_up(self.echoes, face)
