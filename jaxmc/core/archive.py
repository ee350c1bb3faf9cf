"""Where a run's kept draws end up."""

from abc import ABC, abstractmethod
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxmc.core.devices.choice import Devices
from jaxmc.core.devices.fetching import for_user
from jaxmc.core.devices.padding import is_padded, map_arrays
from jaxmc.core.store import aligned
from jaxmc.core.xla import is_staging
from jaxmc.host.checks import is_traced


class Archive(ABC):
    """Draws are a list with a pytree for each observable, shaped (chain, draw, ...).

    Attributes:
        windowed: Whether the runner's store holds only some of the draws at a time.
        first: The number of the draw with which that store begins.
    """

    windowed = True
    in_memory = True

    def __init__(self, keep: int) -> None:
        self.keep, self.first = keep, 0

    @abstractmethod
    def open(self, shapes: Any, saved: Any) -> None:
        """For draws like those in `shapes`. Those before `first` come from a `snapshot`."""

    @abstractmethod
    def write(self, draws: Any, number: int) -> None:
        """Take the leading draws of the store. They may be written again, with more."""

    @abstractmethod
    def snapshot(self, count: int) -> Any:
        """For a checkpoint: this many draws, or the way to find them."""

    @abstractmethod
    def finished(self) -> Any:
        """All the draws."""


class InMemory(Archive):
    """On a CPU, XLA's fresh memory costs more than a quick kernel's steps, and NumPy's doesn't."""

    def __init__(self, keep: int, devices: Devices) -> None:
        super().__init__(keep)
        self._devices = devices
        self.windowed = not is_staging() and [d.platform for d in devices.local] == ["cpu"]
        self.windowed &= not devices.cluster.joined
        self._arrays: Any = None
        self._pieces: dict[int, Any] = {}
        self._whole: Any = None

    def open(self, shapes: Any, saved: Any) -> None:
        if self.first:
            draws = jax.tree.unflatten(jax.tree.structure(shapes), saved)
            if not self.windowed:
                draws = self._devices.divided(draws, map_arrays(lambda _: 0, draws))
            self._put(draws, 0, self.first)

    def write(self, draws: Any, number: int) -> None:
        self._put(draws, self.first, number)

    def _put(self, draws: Any, first: int, number: int) -> None:
        if is_traced(draws) or not self.windowed:
            self._pieces[first] = jax.tree.map(lambda x: x[:, :number], draws)
            return
        if self._arrays is None:
            self._arrays = jax.tree.map(
                lambda x: aligned((x.shape[0], self.keep, *x.shape[2:]), x.dtype), draws
            )
        for array, new in zip(*map(jax.tree.leaves, (self._arrays, draws)), strict=True):
            array[:, first : first + number] = np.asarray(new)[:, :number]

    def snapshot(self, count: int) -> Any:
        draws = self._whole or self._so_far(count)
        return jax.tree.leaves(draws, is_padded)

    def finished(self) -> Any:
        draws = for_user(self._so_far(self.keep))
        self._whole = draws if self._arrays is None else jax.device_put(draws)
        self._pieces = {}
        return self._whole

    def _so_far(self, count: int) -> Any:
        if self._arrays is not None:
            return jax.tree.map(lambda x: x[:, :count], self._arrays)
        return jax.tree.map(lambda *pieces: jnp.concatenate(pieces, axis=1), *self._pieces.values())
