"""Users' membership functions, and the checks on what is claimed of them."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from jax import Array

from jaxmc.core.functions import function_of, refreshed
from jaxmc.volume.constraints import Rows

_BATCH = 1024  # one shape, so one compilation
_BLUR = 0.01


class Oracle(NamedTuple):
    function: Any
    center: np.ndarray
    inner: float
    outer: float

    @classmethod
    def of(cls, function: Callable[[Any], Any], center: np.ndarray, *radii: float) -> Self:
        oracle = cls(function_of("contains", "a point", function), center, *radii)
        try:
            result = jax.eval_shape(oracle.function, jax.ShapeDtypeStruct(center.shape, _float()))
        except jax.errors.JAXTypeError as error:
            raise TypeError(
                "contains must be written for JAX: use jax.numpy, and & and | for `and` and `or` "
                f"({type(error).__name__})"
            ) from error
        if (getattr(result, "shape", None), getattr(result, "dtype", None)) != ((), bool):
            raise TypeError(f"contains must return one True or False for a point; got {result}")
        return oracle

    def ball(self, radius: float) -> Rows:
        return Rows.of(np.eye(len(self.center)) / radius, self.center / radius)

    def holds(self, points: np.ndarray) -> np.ndarray:
        flat, function = points.reshape(-1, len(self.center)), refreshed(self.function)
        batches = np.resize(flat, (len(flat) // _BATCH + 1, _BATCH, flat.shape[1])).astype(_float())
        flags = np.concatenate([members(function, batch.T) for batch in batches])
        return flags[: len(flat)].reshape(points.shape[:-1])

    def check_inner(self) -> None:
        dim = len(self.center)
        check_resolved(abs(self.center).max() / self.inner)
        rays = np.r_[np.eye(dim), np.random.default_rng(0).normal(size=(256, dim))]
        rays *= 0.99 * self.inner / np.linalg.norm(rays, axis=1, keepdims=True)
        if not self.holds(self.center + np.r_[rays, -rays]).all():
            raise ValueError(f"contains is false inside the inner ball, of radius {self.inner:g}")

    def check_outer(self, points: np.ndarray) -> None:
        """For points of the body."""
        if (far := np.linalg.norm(points - self.center, axis=-1).max()) > 1.01 * self.outer:
            raise ValueError(
                f"contains is true at a distance of {far:.4g} from the center, outside the outer "
                f"ball of radius {self.outer:g}"
            )


@jax.jit
def members(function: Any, columns: Array) -> Array:
    return jax.vmap(function, in_axes=1)(columns)


def check_resolved(size: float) -> None:
    """For coordinates of this size, in units of the body's width."""
    if size * np.finfo(_float()).eps > _BLUR:
        raise ValueError(
            f"the body is too thin, for its distance from 0, to be tested in {_float()}: move it "
            "nearer, or enable JAX's x64 mode"
        )


def _float() -> np.dtype:
    return np.dtype(jax.dtypes.canonicalize_dtype(float))
