"""Samples in the form that events are defined on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core.batching import chains_last
from jaxmc.core.devices.fetching import fetched
from jaxmc.core.flat import flatten
from jaxmc.core.kernel import Kernel, State
from jaxmc.core.observers import Observable, measure
from jaxmc.core.storage.codec import storable
from jaxmc.core.xla import tuned_jit

MOST_COORDINATES = 256  # of more, an evenly spread choice is looked at, and the mean of all


@storable
@dataclass(frozen=True)
class Cloud:
    """Independent points, in float64. Both arrays are shaped (column, point)."""

    coordinates: np.ndarray
    statistics: np.ndarray

    def __len__(self) -> int:
        return self.coordinates.shape[1]

    def __getitem__(self, points: slice) -> Self:
        return type(self)(self.coordinates[:, points], self.statistics[:, points])

    @classmethod
    def of(cls, coordinates: Any, statistics: Any = ()) -> Self:
        values = np.array(statistics, np.float64).reshape(-1, coordinates.shape[1])
        if np.isnan(values).any():
            raise ValueError("a statistic is NaN at some point")
        # Squares of these stay finite, and -0.0 becomes 0.0.
        points = np.asarray(coordinates, np.float64)
        return cls(*(np.clip(columns, -1e100, 1e100) + 0.0 for columns in (points, values)))


def thinned(flat: Any) -> tuple[Any, list[Any]]:
    """From (coordinate, point): the coordinates to look at, and a statistic for the rest."""
    if len(flat) <= MOST_COORDINATES:
        return flat, []
    chosen = np.linspace(0, len(flat) - 1, MOST_COORDINATES).astype(int)
    return flat[chosen], [flat.mean(axis=0)]


def listed(statistics: Any) -> Iterable[Any]:
    """A user's statistics: none, one, several, or a mapping of them."""
    if statistics is None:
        return []
    if isinstance(statistics, Mapping):
        return statistics.values()
    return statistics if isinstance(statistics, Iterable) else [statistics]


def check_statistics(values: list[Any]) -> None:
    for value in values:
        if not isinstance(value, Array) or value.ndim != 1:
            shape = jax.tree.map(lambda x: x.shape[1:], value)
            raise ValueError(f"each statistic must be one number per chain; got shape {shape}")


def _columns(
    kernel: Kernel, state: State, statistics: list[Observable], summary: Observable | None
) -> tuple[Array, Any]:
    values = measure(kernel, state, statistics)
    check_statistics(values)
    seen = kernel.positions(state) if summary is None else measure(kernel, state, [summary])[0]
    flat = flatten(chains_last(seen))
    if jnp.iscomplexobj(flat):
        flat = jnp.concatenate([flat.real, flat.imag])
    coordinates, rest = thinned(flat)
    energy = kernel.energy_of(state)
    return coordinates, [*values, *rest, *([] if energy is None else [energy])]


_compiled_columns = tuned_jit(_columns)


def cloud_of(
    kernel: Kernel, state: State, statistics: list[Observable], summary: Observable | None = None
) -> Cloud:
    """The chains' coordinates or their summary, with the statistics and the kernel's energy."""
    return Cloud.of(*fetched(_compiled_columns()(kernel, state, statistics, summary)))
