"""Linear systems in a graph Laplacian, in memory near the number of edges."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

_QUICK_STEPS, _MOST_CLUSTERS = 50, 1000


def solve_laplacian(weights: sparse.csr_array, right: np.ndarray) -> np.ndarray:
    """Solve L x = right by conjugate gradients, given the weights above the diagonal.

    `right` sums to 0 over each component. A well-connected graph needs no more than its degrees
    as a preconditioner; any other gets a costlier one.
    """
    degree = weights.sum(axis=0) + weights.sum(axis=1)
    _, component = csgraph.connected_components(weights, directed=False)
    heaviest_first = np.argsort(-degree, kind="stable")
    anchors = heaviest_first[np.unique(component[heaviest_first], return_index=True)[1]]
    degree[anchors] += degree[anchors] + 1  # pins the free constant of each component
    laplacian = linalg.LinearOperator(
        weights.shape, lambda x: degree * x - weights @ x - x @ weights, dtype=float
    )
    solve = partial(linalg.cg, laplacian, right, rtol=1e-6)
    x, unfinished = solve(M=sparse.diags_array(1 / degree), maxiter=_QUICK_STEPS)
    return solve(M=_two_level(weights, sparse.diags_array(degree)))[0] if unfinished else x


def _two_level(weights: sparse.csr_array, diagonal: sparse.dia_array) -> linalg.LinearOperator:
    """The sum of two solves: with L's diagonal and heaviest spanning tree, which is exact on a
    path, and with L on clusters of vertices, which carries information across a large grid."""
    tree = csgraph.minimum_spanning_tree(-weights)
    cluster = _clusters(tree)
    members = sparse.csr_array((np.ones(len(cluster)), (np.arange(len(cluster)), cluster)))
    clustered = members.T @ (diagonal - weights - weights.T) @ members
    fine, coarse = (
        linalg.splu(matrix.tocsc(), diag_pivot_thresh=0).solve
        for matrix in (diagonal + tree + tree.T, clustered)
    )
    return linalg.LinearOperator(
        weights.shape, lambda r: fine(r) + coarse(np.bincount(cluster, r))[cluster], dtype=float
    )


def _clusters(tree: sparse.csr_array) -> np.ndarray:
    """Join each cluster to its heaviest neighbour, until few are left with any neighbour."""
    i, j = (end[np.argsort(tree.data, kind="stable")] for end in tree.tocoo().coords)
    n = tree.shape[0]
    cluster = np.arange(n)
    while True:
        first = np.unique(np.c_[i, j], return_index=True)[1] // 2
        joins = sparse.csr_array((np.ones(len(first)), (i[first], j[first])), (n, n))
        n, merged = csgraph.connected_components(joins, directed=False)
        cluster, i, j = merged[cluster], merged[i], merged[j]
        i, j = i[i != j], j[i != j]
        if len(i) < _MOST_CLUSTERS:
            return cluster
