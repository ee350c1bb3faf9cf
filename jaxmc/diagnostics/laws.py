"""Known laws, as weights on finitely many points."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import jax.numpy as jnp
import numpy as np

from jaxmc.diagnostics.clouds import Cloud
from jaxmc.host.checks import numbers

MAX_TABLE = 2**22
_FINE = 4096  # cells of equal probability, into which a distribution on the line is cut
_MOST_CROSSING = 1e-3


@dataclass(frozen=True)
class Law:
    """A table of probabilities. With `edges`, entry i is for values in (edges[i - 1], edges[i]]."""

    table: np.ndarray
    edges: np.ndarray | None

    @classmethod
    def of(cls, name: str, law: Any, dtype: np.dtype, cells: int = _FINE) -> Self:
        """From a SciPy distribution, or from probabilities that a position of `dtype` indexes."""
        if hasattr(law, "cdf"):
            quantile = getattr(law, "ppf", None) or getattr(law, "icdf", None)
            if quantile is None or np.ndim(quantile(0.5)):
                raise ValueError(
                    f"{name} must be a law of one number; for more, give draws from it"
                )
            edges = np.unique(quantile(np.arange(1, cells) / cells))
            if jnp.issubdtype(dtype, np.floating):
                # Rounding must not carry mass across an edge: step past atoms, and merge cells
                # where the law is finer than the floats.
                blur = 4 * float(jnp.finfo(dtype).eps) * np.abs(edges) + float(
                    jnp.finfo(dtype).tiny
                )
                crossing = law.cdf(edges + 3 * blur) - law.cdf(edges + blur)
                edges = np.sort((edges + 2 * blur)[~(crossing > _MOST_CROSSING)])
            table = np.diff(np.r_[0, law.cdf(edges), 1])
            if not np.all(table >= 0):
                raise ValueError(f"{name} gives NaN, or a falling cdf: check its parameters")
            return cls(table, edges)
        if np.size(law) > MAX_TABLE:
            raise ValueError(f"{name} has more than {MAX_TABLE:,} entries: give draws from it")
        table = numbers(name, law)
        if not table.size or table.min() < 0 or not table.ndim or abs(table.sum() - 1) > 2e-3:
            raise ValueError(
                f"an array as {name} holds the probability of each position, so its entries are "
                f"0 or more and sum to 1; they sum to {table.sum():g}"
            )
        return cls(table / table.sum(), None)

    def rounded(self) -> list[np.ndarray]:
        """Its numbers, without the last digits, which may differ between machines."""
        return [x.astype(np.float32) for x in (self.table, self.edges) if x is not None]

    def locate(self, cloud: Cloud) -> Cloud:
        """Points in the table's own coordinates."""
        if len(cloud.coordinates) != self.table.ndim:
            raise ValueError(
                f"the known law is of {self.table.ndim} coordinate(s), but a position has "
                f"{len(cloud.coordinates)}"
            )
        if self.edges is not None:
            return Cloud.of(self.edges.searchsorted(cloud.coordinates))
        if np.any(cloud.coordinates % 1):
            raise ValueError("a table of probabilities is for positions that are whole numbers")
        return Cloud.of(cloud.coordinates)

    @cached_property
    def support(self) -> tuple[Cloud, np.ndarray]:
        """The points that have any probability, and those probabilities."""
        indices = np.flatnonzero(self.table)
        return self._points(indices), self.table.ravel()[indices]

    def _points(self, indices: np.ndarray) -> Cloud:
        """The points at flat indices of the table."""
        return Cloud.of(np.array(np.unravel_index(indices, self.table.shape)))

    def draw(self, rng: np.random.Generator, count: int) -> Cloud:
        return self._points(rng.choice(self.table.size, count, p=self.table.ravel()))
