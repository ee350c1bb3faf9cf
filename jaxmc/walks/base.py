"""What the kernels of all lattice walks have in common."""

import dataclasses
from abc import abstractmethod
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core.kernel import Faults, Kernel
from jaxmc.core.light import Light
from jaxmc.core.noise import Noise
from jaxmc.host.checks import is_traced
from jaxmc.walks.rule import Rule
from jaxmc.walks.spaces import farthest


class Walk(Kernel):
    """A position is a vector of whole numbers. The state is one array, with the chains last."""

    rule: Rule

    @abstractmethod
    def numbers(self, noise: Noise, chains: int) -> Array:
        """The moves that the chains attempt."""

    @abstractmethod
    def move(self, numbers: Array, state: Array) -> Array: ...

    @abstractmethod
    def origin(self) -> Array:
        """The default start."""

    @abstractmethod
    def place(self) -> str:
        """The space, in words."""

    @abstractmethod
    def holds(self, points: Array) -> Array:
        """Which of some points, shaped (axis, chain), are in the space."""

    @abstractmethod
    def squared_distance(self, state: Array, other: Array) -> Array:
        """Per chain, as a float."""

    def step(self, noise: Noise, state: Array) -> tuple[Array, dict[str, Array]]:
        return Light.step(self, noise, state)  # type: ignore[arg-type]

    def points(self, positions: Any) -> Array:
        """Positions shaped (axis, chain). One number stands for the same on every axis."""
        dim = self.rule.dim
        if isinstance(positions, tuple) and all(jnp.ndim(each) == 1 for each in positions):
            positions = jnp.stack(positions, axis=1)  # JAX takes (1, 2) for a pytree
        if not isinstance(positions, Array | np.ndarray) or positions.shape[1:] not in ((), (dim,)):
            got = f"shape {positions.shape[1:]}" if hasattr(positions, "shape") else "no array"
            raise ValueError(f"a position of this walk is a list of {dim:,} numbers; got {got}")
        return jnp.broadcast_to(jnp.asarray(positions).T, (dim, len(positions)))

    def named_start(self, name: str | None, noise: Noise, chains: int) -> Array:
        if name not in (None, "origin"):
            return super().named_start(name, noise, chains)
        return self.repeat(self.origin(), chains)

    def repeat(self, position: Any, chains: int) -> Array:
        one = self.init(jax.tree.map(lambda x: x[None], position))
        return jnp.broadcast_to(one, (len(one), chains))

    def start_faults(self, positions: Any) -> Faults:
        points = self.points(positions)
        whole = points.astype(int)
        exact = (whole.astype(points.dtype) == points) & ((whole < 0) == (points < 0))
        exact &= (-farthest() < whole) & (whole < farthest())
        found = {
            f"the start is not whole numbers below {farthest():,} in size": ~exact.all(axis=0),
            "the start is outside the walk's space": ~self.holds(whole),
        }
        if jnp.issubdtype(points.dtype, jnp.floating):
            bits = jnp.finfo(points.dtype).nmant + 1
            problem = f"the start needs integers, since floats are rounded from 2**{bits} on"
            found[problem] = (exact & (jnp.abs(points) >= 2.0**bits)).any(axis=0)
        return found

    def faults(self, state: Array) -> Faults:
        return self.rule.faults(state.shape[1])

    def differ(self, state: Array, other: Array) -> Array:
        return (state != other).any(axis=0)

    def select_chains(self, mask: Array, state: Array, other: Array) -> Array:
        return jnp.where(mask[None], state, other)

    def lazy(self, stay: float) -> Self:
        """The walk with the law of `jaxmc.lazy(self, stay)`."""
        return dataclasses.replace(self, rule=self.rule.lazy(stay))  # type: ignore[type-var]

    def __repr__(self) -> str:
        kind = "walk" if self.rule.dim == 1 else f"{self.rule.moves} walk"
        if is_traced(self):
            return f"{kind.capitalize()} (traced)"
        stay, drift = self.rule.given
        text = f"{kind.capitalize()} on {self.place()}" + f", stay = {stay:g}" * (stay > 0)
        if np.ptp(drift):
            shown = ", ".join(f"{each:g}" for each in drift[:8]) + ", ..." * (len(drift) > 8)
            return f"{text}, drift = ({shown})"
        return text + f", drift = {drift[0]:g}" * bool(drift[0])
