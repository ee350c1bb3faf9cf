"""A transition matrix with labels, and how its states communicate."""

from collections.abc import Sequence
from functools import cached_property
from math import lcm
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from jaxmc.finite.graphs import depths, greatest, search
from jaxmc.finite.labels import Labels
from jaxmc.finite.matrices import Matrix, Unanswerable, csr, entries, stored, thrifty
from jaxmc.host.text import counted, listing


class Classes:
    """The part of `MarkovChain` that depends only on which moves are possible."""

    def __init__(self, matrix: Matrix, labels: Labels) -> None:
        stored(matrix).flags.writeable = False  # results are cached
        self._matrix, self._labels = matrix, labels

    @property
    def matrix(self) -> Matrix:
        """P, whose row i is the law of the state after i: a float64 array, or a CSR array."""
        return self._matrix

    @property
    def states(self) -> Sequence[Any]:
        """The labels, in the order of the rows."""
        return self._labels.states

    def __len__(self) -> int:
        return self._matrix.shape[0]

    def index(self, state: Any) -> int:
        """The row of a state."""
        return self._labels.index(state)

    @cached_property
    def classes(self) -> tuple[tuple[Any, ...], ...]:
        """The communicating classes, in the order of their first states."""
        return tuple(map(self._labels.at, self._members))

    @cached_property
    def closed_classes(self) -> tuple[tuple[Any, ...], ...]:
        """The classes that are never left. Their states are the recurrent ones."""
        return tuple(self.classes[k] for k in np.flatnonzero(self._closed))

    @property
    def transient_states(self) -> tuple[Any, ...]:
        return self._labels.at(np.flatnonzero(~self._recurrent))

    @property
    def absorbing_states(self) -> tuple[Any, ...]:
        alone = np.bincount(self._class_of) == 1
        return self._labels.at(self._firsts[self._closed & alone])

    @property
    def is_irreducible(self) -> bool:
        return len(self._closed) == 1

    @property
    def periods(self) -> tuple[int, ...]:
        """The period of each closed class."""
        return tuple(self._cycles[0][self._closed].tolist())

    @property
    def period(self) -> int:
        """The period with which P^t ends up cycling: the least common multiple of `periods`."""
        return lcm(*set(self.periods))

    @cached_property
    def _working(self) -> Matrix:
        return thrifty(self._matrix)

    @cached_property
    def _graph(self) -> Matrix:
        return csr(self._working if sparse.issparse(self._working) else self._matrix)

    @cached_property
    def _class_of(self) -> np.ndarray:
        if not sparse.issparse(self._matrix) and self._has_hub():
            return np.zeros(len(self), int)
        _, found = csgraph.connected_components(self._graph, connection="strong")
        return np.argsort(np.argsort(greatest(found, np.zeros(len(self)))))[found]

    def _has_hub(self) -> bool:
        """Whether all states are within two moves of the first, both ways: quick to see."""
        matrix = self._matrix
        ahead, behind = matrix[0] > 0, matrix[:, 0] > 0
        return bool(np.all(ahead | (ahead @ matrix > 0)) and np.all(behind | (matrix @ behind > 0)))

    @cached_property
    def _firsts(self) -> np.ndarray:
        return greatest(self._class_of, np.zeros(len(self)))

    @cached_property
    def _members(self) -> list[np.ndarray]:
        ends = np.bincount(self._class_of).cumsum()
        return np.split(np.argsort(self._class_of, kind="stable"), ends[:-1])

    @cached_property
    def _closed(self) -> np.ndarray:
        """Per class."""
        closed = np.ones(len(self._firsts), bool)
        if len(closed) > 1:
            sources, targets = (self._class_of[ends] for ends in entries(self._graph)[:2])
            closed[sources[sources != targets]] = False
        return closed

    @cached_property
    def _recurrent(self) -> np.ndarray:
        """Per state."""
        return self._closed[self._class_of]

    @cached_property
    def _cycles(self) -> tuple[np.ndarray, np.ndarray]:
        """Each closed class's period, and each of its states' phase in the cycle."""
        periods = (np.bincount(self._class_of, self._matrix.diagonal()) > 0).astype(np.int32)
        open_ = self._closed & (periods == 0)
        if not open_.any():
            return periods, np.zeros(len(self), int)
        depth = depths(search(self._graph, self._firsts[open_])[1])
        rows, columns, _ = entries(self._graph)
        gaps = np.gcd.reduceat(depth[rows] + 1 - depth[columns], self._graph.indptr[:-1])
        np.gcd.at(periods, self._class_of, abs(gaps))
        return periods, depth % np.maximum(periods, 1)[self._class_of]

    def _require_one_law(self, what: str, instead: str) -> None:
        if (count := int(self._closed.sum())) > 1:
            firsts = listing(self._labels.at(self._firsts[self._closed]), 4)
            raise Unanswerable(
                f"{what}: the chain is reducible, with {count:,} closed classes (those of states "
                f"{firsts}), each with a stationary law of its own; {instead}"
            )

    def _require_irreducible(self, what: str) -> None:
        if not self.is_irreducible:
            raise Unanswerable(
                f"{what} is defined for irreducible chains, and this one is reducible, with "
                f"{counted(len(self._closed), 'class', 'classes')}: restrict it to a closed one"
            )
