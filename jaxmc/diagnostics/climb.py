"""Scouts in a real space: put on spheres around the chains, they climb to where there is mass."""

from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core.batching import chains_first, chains_last
from jaxmc.core.draws import normals, uniforms
from jaxmc.core.flat import flatten, unflatten
from jaxmc.core.kernel import Kernel, Position, where_chains
from jaxmc.core.noise import Noise
from jaxmc.core.trees import pytree, static
from jaxmc.diagnostics.scores import centre_and_spread
from jaxmc.diagnostics.setting import SCOUTS
from jaxmc.kernels.adaptation import times

_ARRIVED = 1.0  # a scout stops where the mass is within a factor of e of the chains'
_NEGLIGIBLE = 40.0
_LONGEST_PULL = 0.25  # of the way home: too short to cross from one far mode to the chains'


@pytree
class Search:
    u: Array  # (coordinate, scout), in spreads from the centre
    energy: Array
    size: Array
    level: Array  # the chains' own energy, less the log of their room
    time: Array  # negative during a survey


@pytree
class Climb(Kernel):
    """Greedy search, whose steps grow after a success and shrink after a failure.

    After `free` steps, a scout also tries short pulls toward the centre. They bring it back along
    ridges and heavy tails, where it would otherwise be taken for another mode.
    """

    inner: Kernel
    template: Position  # late chains, which supply the entries that aren't real
    real: tuple[bool, ...] = static()
    centre: Array
    spread: Array
    root: Array  # of the correlation matrix
    inverse: Array

    @classmethod
    def around(cls, kernel: Kernel, late: Position, some: Position, real: tuple[bool, ...]) -> Self:
        leaves = [x for x, keep in zip(jax.tree.leaves(late), real, strict=True) if keep]
        points = np.hstack([x.reshape(len(x), -1) for x in leaves], dtype=np.float64).T
        centre, spread = centre_and_spread(points)
        root = inverse = np.ones(len(points))
        if 1 < len(points) <= points.shape[1] // 8:
            sizes, axes = np.linalg.eigh(np.cov(np.clip((points - centre) / spread, -4, 4)))
            root, inverse = (axes * np.maximum(sizes, 1e-12) ** p @ axes.T for p in (0.5, -0.5))
        dtype = jnp.result_type(float)
        frame: Any = [x.astype(dtype) for x in (centre, spread, root, inverse)]
        return cls(kernel, some, real, *frame)

    @property
    def free(self) -> int:
        return 200 + 50 * len(self.centre)

    def begin(self, noise: Noise, radii: Array, survey: int) -> Search:
        """For `survey` steps, each scout only looks for the densest point on its sphere."""
        size = radii.astype(self.centre.dtype)
        own = flatten(self._real_leaves(jax.tree.leaves(chains_last(self.template))))
        energy = self.inner.energy_of(self.inner.init(self.template))
        level = 0 if energy is None else energy - self._log_room((own - self.centre) / self.spread)
        unplaced = jnp.full(SCOUTS, np.inf, size.dtype)
        level = jnp.median(jnp.asarray(level, size.dtype))
        return Search(self._stride(noise, size), unplaced, size, level, -jnp.int32(survey))

    def step(self, noise: Noise, state: Search) -> tuple[Search, dict[str, Array]]:
        u, placed = state.u, jnp.isfinite(state.energy) & (state.time >= 0)
        pulls = placed & (state.time >= self.free) & (state.time % 2 == 0)
        length, share, *coins = jnp.split(uniforms(noise, 2 + len(u), SCOUTS, 1), [1, 2])
        pulled = jnp.where(coins[0] <= (4 * len(u)) ** -share * 2, u, 0) * _LONGEST_PULL * length**2
        stride = self._stride(noise, state.size)
        # A scout that isn't yet in the support tries other places, on slowly shrinking spheres.
        tried = where_chains(pulls, u - pulled, where_chains(placed, u + stride, stride, -1), -1)
        found = self.inner.energy_of(self.inner.init(self.at(tried)))
        assert found is not None
        found = found.astype(u.dtype)
        better = jnp.isfinite(found) & (found < state.energy) & (self._excess(state) > _ARRIVED)
        growth = jnp.where(pulls, 1, jnp.where(better, 1.5, 1.5**-0.25))
        growth = jnp.where(placed, growth, jnp.where(better, 0.5 / len(u), 0.98))
        # A survey may end just inside a narrow basin, which a long first step would leave.
        surveyed = jnp.where((state.time == -1) & jnp.isfinite(state.energy), 0.02 / len(u), 1)
        size = state.size * jnp.where(state.time < 0, surveyed, growth)
        u, energy = where_chains(better, (tried, found), (u, state.energy), -1)
        return Search(u, energy, size, state.level, state.time + 1), {}

    def review(self, state: Search) -> tuple[Position, Array, Array]:
        """Where the scouts are, which of them could stand for any mass, and whether all stay."""
        excess = self._excess(state)
        return self.at(state.u), excess < _NEGLIGIBLE, (excess <= _ARRIVED).all()

    def at(self, u: Array) -> Position:
        leaves, structure = jax.tree.flatten(chains_last(self.template))
        moved = iter(unflatten(self.centre + self.spread * u, self._real_leaves(leaves)))
        merged = [next(moved) if real else x for x, real in zip(leaves, self.real, strict=True)]
        return chains_first(jax.tree.unflatten(structure, merged))

    def _real_leaves(self, leaves: list[Array]) -> list[Array]:
        return [x for x, real in zip(leaves, self.real, strict=True) if real]

    def _stride(self, noise: Noise, size: Array) -> Array:
        xi = normals(noise, len(self.centre), SCOUTS, 0, self.centre.dtype)
        return times(self.root, xi * (size / (xi**2).mean(axis=0) ** 0.5)[None])

    def _excess(self, state: Search) -> Array:
        """Roughly, the log of the mass around the chains over that around a scout.

        A low density counts for more far out, where there is more room: so a scout stops inside a
        wide mode, and short of any pole.
        """
        return state.energy - self._log_room(state.u) - state.level

    def _log_room(self, u: Array) -> Array:
        # Within a spread of the centre, take back what a normal's density gains toward its peak.
        sides = (
            jnp.where(z**2 > 1, jnp.log(z**2), z**2 - 1) / 2 for z in (u, times(self.inverse, u))
        )
        return jnp.minimum(*(side.sum(axis=0) for side in sides))
