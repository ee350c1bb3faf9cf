"""Searches in the graph of a matrix, from many states at once."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from jaxmc.finite.matrices import Matrix


def search(graph: Matrix, roots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The states reached, breadth first, and each state's parent: itself, if it has none."""
    count = graph.shape[0]
    targets = np.concatenate([graph.indices, roots], dtype=np.int32)
    ends = np.concatenate([graph.indptr, [len(targets)]], dtype=np.int32)
    rooted = sparse.csr_array((np.ones(len(targets)), targets, ends), (count + 1, count + 1))
    order, parent = csgraph.breadth_first_order(rooted, count)
    parent = parent[:-1]
    return order[1:], np.where((parent < 0) | (parent == count), np.arange(count), parent)


def depths(parent: np.ndarray) -> np.ndarray:
    """Each state's distance from its root. Every round doubles how far the pointers reach."""
    depth = (parent != np.arange(len(parent))).astype(np.int32)
    while (further := depth[parent]).any():
        depth, parent = depth + further, parent[parent]
    return depth


def reached(graph: Matrix, roots: np.ndarray, barred: np.ndarray | None = None) -> np.ndarray:
    """Flags for the flagged roots, and the states they lead to without entering a barred one."""
    flags, open_ = roots.copy(), ~roots if barred is None else ~roots & ~barred
    if sparse.issparse(graph):
        graph = graph.tocsr(copy=barred is not None)
        if barred is not None:
            graph.data[barred[graph.indices]] = 0
            graph.eliminate_zeros()
        flags[search(graph, np.flatnonzero(roots))[0]] = True
        return flags
    latest, left = np.flatnonzero(roots), np.flatnonzero(open_)
    while latest.size and left.size:
        found = graph[np.ix_(latest, left)].any(axis=0)
        latest, left = left[found], left[~found]
        flags[latest] = True
    return flags


def leading_to(graph: Matrix, targets: np.ndarray, stops: np.ndarray | None = None) -> np.ndarray:
    """Flags for the states that lead to a target without moving on from one of the stops."""
    return reached(graph.T, targets, stops)


def greatest(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each group that occurs, in rising order, the index of its first greatest value."""
    best = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(best, groups, values.astype(float))
    winners = np.flatnonzero(values == best[groups])[::-1]
    index = np.full(len(best), -1)
    index[groups[winners]] = winners
    return index[index >= 0]
