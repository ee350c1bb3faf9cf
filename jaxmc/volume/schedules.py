"""The laws that lead from one whose mass is known to the uniform law on the body."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

_STRIDE = 1.5  # the spread of the log-ratio between neighbouring Gaussians


class Law(NamedTuple):
    """The weight exp(-beta |z|**2) where |z|**2 <= cap, in the body. |z|**2 is the energy."""

    beta: Any
    cap: Any


UNIFORM = Law(0.0, math.inf)


class Schedule(ABC):
    inside: float
    """The share of the first law's mass in all of space that should be in the body."""

    @abstractmethod
    def draws(self, rng: np.random.Generator, count: int, dim: int) -> np.ndarray:
        """From `first(1)` in all of space."""

    @abstractmethod
    def first(self, size: float, dim: int) -> tuple[Law, float]:
        """The law of `size * draws`, and the logarithm of its mass in all of space."""

    @abstractmethod
    def following(self, before: Law, law: Law, energies: np.ndarray, dim: int) -> Law:
        """The next law, given the energies of points from this one."""


class Gaussians(Schedule):
    """Ever wider Gaussians (Cousins and Vempala 2016), as far apart as still overlap well."""

    inside = 0.5

    def draws(self, rng: np.random.Generator, count: int, dim: int) -> np.ndarray:
        return rng.standard_normal((count, dim))

    def first(self, size: float, dim: int) -> tuple[Law, float]:
        return Law(0.5 / size**2, math.inf), dim * math.log(2 * math.pi * size**2) / 2

    def following(self, before: Law, law: Law, energies: np.ndarray, dim: int) -> Law:
        fall = _STRIDE / float(energies.std())
        return Law(law.beta - fall, math.inf) if law.beta > 1.2 * fall else UNIFORM


class Balls(Schedule):
    """The classical one: radii in the ratio 1 + 1/d, so that a volume grows by e at the most."""

    inside = 1.0

    def draws(self, rng: np.random.Generator, count: int, dim: int) -> np.ndarray:
        rays = rng.standard_normal((count, dim + 2))
        return rays[:, :dim] / np.linalg.norm(rays, axis=1, keepdims=True)

    def first(self, size: float, dim: int) -> tuple[Law, float]:
        return Law(0.0, size**2), dim * math.log(math.pi * size**2) / 2 - math.lgamma(dim / 2 + 1)

    def following(self, before: Law, law: Law, energies: np.ndarray, dim: int) -> Law:
        if before != law and energies.max() <= before.cap:  # the balls have outgrown the body
            return UNIFORM
        return Law(0.0, law.cap * (1 + 1 / dim) ** 2)


SCHEDULES = {"gaussians": Gaussians(), "balls": Balls()}
