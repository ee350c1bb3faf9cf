"""What a mixing study is told about a walk. See `jaxmc.core.kernel.Equilibrium`."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from scipy.special import softmax

from jaxmc.core.functions import refreshed
from jaxmc.core.kernel import Equilibrium, Position, Solution
from jaxmc.core.observers import Observer
from jaxmc.diagnostics.result import WORST_CASE
from jaxmc.finite import Unanswerable
from jaxmc.finite.solution import MOST_COMPARED, Solved
from jaxmc.walks.cube import Cube, Weights
from jaxmc.walks.kernel import Lattice
from jaxmc.walks.listing import Listing, in_batches, listed, urn_law
from jaxmc.walks.spaces import Box, Region, Torus

_MOST_KINDS = 8  # of axes, that are summarised apart
_NEARLY_PERIODIC = 1 / 8  # with fewer pauses than this, parity may be the last thing forgotten


def equilibrium_of(walk: Lattice) -> Equilibrium | None:
    if isinstance(walk.space, Region):
        return _in_region(walk, walk.space)
    if not isinstance(walk.space, Torus | Box):
        raise Unanswerable(
            f"there is no mixing time: a walk on {walk.place()} spreads out for ever, and has no "
            "stationary law; study it on a torus or in a box"
        )
    sides, is_torus = np.asarray(walk.space.sides), isinstance(walk.space, Torus)
    if walk.rule.moves == "diagonal" and (not is_torus or np.sum(sides % 2 == 0) > 1):
        raise _reducible(walk, "use axis moves" + ", or at most one even side" * is_torus)
    return OnTorus(walk, sides) if is_torus else InBox(walk, sides)


def period_of(walk: Lattice | Cube) -> int:
    """In a bounded region, as in a box, some move is refused, so there is no period."""
    if walk.rule.given[0] or (isinstance(walk, Lattice) and isinstance(walk.space, Box | Region)):
        return 1
    if isinstance(walk, Lattice) and isinstance(walk.space, Torus):
        even = np.asarray(walk.space.sides) % 2 == 0
        return 1 + int(even.all() if walk.rule.moves == "axis" else even.any())
    return 2


def log_odds(walk: Lattice) -> np.ndarray:
    """Between walls, detailed balance makes pi(x) proportional to exp(log_odds @ x)."""
    return 2 * np.arctanh(walk.rule.given[1])


def _reducible(walk: Lattice, remedy: str) -> Unanswerable:
    return Unanswerable(
        f"there is no mixing time: the diagonal walk on {walk.place()} is reducible, even when "
        f"lazy, since the sum of two coordinates never changes parity; {remedy}"
    )


def _in_region(walk: Lattice, space: Region) -> Equilibrium | None:
    try:
        listing = listed(walk, np.asarray(space.start))
    except Unanswerable as reason:
        if not space.has_stationary_law:
            raise Unanswerable(
                f"{reason}, and in an unbounded region it may have no stationary law and no mixing "
                "time; if you know that it has one, pass region has_stationary_law=True"
            ) from None
        listing = None
    if walk.rule.moves == "diagonal":
        points = np.asarray(space.start)[None] if listing is None else listing.points
        holds, unit = jax.jit(refreshed(space).holds), np.eye(walk.rule.dim, dtype=int)
        if any(in_batches(lambda x: holds(x.T), points + step).any() for step in (*unit, *-unit)):
            raise _reducible(walk, "use axis moves")
    return None if listing is None else InRegion(walk, listing)


@dataclass(frozen=True)
class _OfWalk:
    walk: Any

    @property
    def period(self) -> int:
        return period_of(self.walk)

    def kernel(self) -> Any:
        return self.walk

    def lazy(self, stay: float) -> Self:
        return dataclasses.replace(self, walk=self.walk.lazy(stay))

    def slowest_start(self, eps: float, averaged: bool) -> tuple[Position, str]:
        """All starts are alike."""
        return self.walk.origin(), WORST_CASE

    def summary(self, start: Position) -> Observer | None:
        return None

    def lumped(self) -> Solution | None:
        return None

    def _centre(self, start: Position) -> Array:
        return self.walk.repeat(self.walk.origin() if start is None else start, 1)


@dataclass(frozen=True)
class _OnGrid(_OfWalk):
    sides: np.ndarray

    def _kinds(self) -> np.ndarray:
        """Flags shaped (kind, axis). Axes with the same side and drift are interchangeable."""
        pairs = np.column_stack([-self.sides, self.walk.rule.given[1]])
        kind = np.minimum(np.unique(pairs, axis=0, return_inverse=True)[1], _MOST_KINDS - 1)
        return np.arange(kind.max() + 1)[:, None] == kind.ravel()


@dataclass(frozen=True)
class OnTorus(_OnGrid):
    def draws(self, generator: np.random.Generator, count: int) -> np.ndarray:
        return generator.integers(self.sides, size=(count, len(self.sides)), dtype=np.int32)

    def summary(self, start: Position) -> Observer:
        """The slowest waves around the torus."""
        slow_parity = self.walk.rule.given[0] < _NEARLY_PERIODIC
        read = _waves_and_parity if slow_parity else _waves
        return Observer.of(Partial(read, self._centre(start), self._kinds()))


@dataclass(frozen=True)
class InBox(_OnGrid):
    def draws(self, generator: np.random.Generator, count: int) -> np.ndarray:
        """Each coordinate's distance from the wall that it drifts to is geometric, cut off."""
        odds, u = log_odds(self.walk), generator.random((count, len(self.sides)))
        rate = np.maximum(np.abs(odds), 1e-100)
        depth = np.minimum(-np.log1p(u * np.expm1(-rate * self.sides)) // rate, self.sides - 1)
        return np.where(odds > 0, self.sides - 1 - depth, depth).astype(np.int32)

    def slowest_start(self, eps: float, averaged: bool) -> tuple[Position, str]:
        """The walk's order covers all starts at once."""
        return None, WORST_CASE

    def summary(self, start: Position) -> Observer:
        return Observer.of(Partial(_distances, self._centre(start), self._kinds()))


@dataclass(frozen=True)
class InRegion(_OfWalk):
    listing: Listing

    def draws(self, generator: np.random.Generator, count: int) -> np.ndarray:
        points = self.listing.points
        return generator.choice(
            points, count, p=softmax((points - points[0]) @ log_odds(self.walk))
        )

    def slowest_start(self, eps: float, averaged: bool) -> tuple[Position, str]:
        points = self.listing.points
        if len(points) > MOST_COMPARED:
            return points[0], "the region's origin"
        return Solved(self.listing.chain(self.walk), points).slowest_start(eps, averaged)

    def summary(self, start: Position) -> None:
        """There is none. The start must be among the points that the stationary law is on."""
        if not (self.listing.points == np.asarray(self._centre(start)).T).all(axis=1).any():
            raise Unanswerable(
                "there is no mixing time: the start can't be reached from the region's origin; to "
                "study the start's own part of the region, make it the origin"
            )


@dataclass(frozen=True)
class OnCube(_OfWalk):
    def draws(self, generator: np.random.Generator, count: int) -> np.ndarray:
        return generator.integers(2, size=(count, self.walk.rule.dim), dtype=np.int8)

    def summary(self, start: Position) -> Observer:
        return Observer.of(Partial(_weight, self._centre(start)))

    def lumped(self) -> Solution:
        return _Urn(self.walk)


@dataclass(frozen=True)
class _Urn(_OfWalk):
    """The `Solution` of a cube's `Weights`."""

    @property
    def positions(self) -> np.ndarray:
        return np.arange(self.walk.rule.dim + 1, dtype=np.int32)

    def stationary(self) -> np.ndarray:
        return urn_law(self.walk)

    def slowest_start(self, eps: float, averaged: bool) -> tuple[Position, str]:
        return np.int32(0), WORST_CASE

    def kernel(self) -> Weights:
        return Weights(self.walk.rule)


def _by_kind(kinds: Array, values: Array) -> Array:
    """From (axis, chain) to sums shaped (chain, kind)."""
    return jnp.where(kinds[:, :, None], values[None], 0).sum(axis=1).T


def _turns(centre: Array, walk: Any, state: Array) -> tuple[Array, Array]:
    way = walk.space.between(centre, state)
    return way, way.astype(float) / walk.space.sides[:, None].astype(float)


def _waves(centre: Array, kinds: Array, walk: Any, state: Array) -> Array:
    angle = 2 * np.pi * _turns(centre, walk, state)[1]
    parts = (jnp.cos,) if walk.rule.drift is None else (jnp.cos, jnp.sin)
    return jnp.hstack([_by_kind(kinds, part(angle)) for part in parts])


def _waves_and_parity(centre: Array, kinds: Array, walk: Any, state: Array) -> Array:
    way, turns = _turns(centre, walk, state)
    fading = jnp.where(walk.space.sides[:, None] & 1 == 1, jnp.cos(np.pi * turns), 1)
    wave = jnp.where(way & 1 == 1, -fading, fading)
    parity = wave.prod(axis=0)[:, None] if walk.rule.moves == "axis" else _by_kind(kinds, wave)
    return jnp.hstack([_waves(centre, kinds, walk, state), parity])


def _distances(centre: Array, kinds: Array, walk: Lattice, state: Array) -> Array:
    return _by_kind(kinds, jnp.abs(state - centre).astype(float))


def _weight(centre: Array, walk: Cube, state: Array) -> Array:
    return walk.squared_distance(centre, state)[:, None]
