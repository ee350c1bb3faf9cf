"""Linear systems in a graph Laplacian, in memory near the number of edges."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

_MOST_CLUSTERS = 1000


def solve_laplacian(weights: sparse.csr_array, right: np.ndarray) -> np.ndarray:
    """Solve L x = right by conjugate gradients, given the weights above the diagonal.

    `right` sums to 0 over each component. The preconditioner adds two solves: with L's diagonal
    and heaviest spanning tree, which is exact on a path, and with L on clusters of vertices,
    which carries information across a large grid.
    """
    degree = weights.sum(axis=0) + weights.sum(axis=1)
    _, component = csgraph.connected_components(weights, directed=False)
    heaviest_first = np.argsort(-degree, kind="stable")
    anchors = heaviest_first[np.unique(component[heaviest_first], return_index=True)[1]]
    degree[anchors] += degree[anchors] + 1  # pins the free constant of each component
    diagonal = sparse.diags_array(degree)
    laplacian = (diagonal - weights - weights.T).tocsr()
    tree = csgraph.minimum_spanning_tree(-weights)
    cluster = _clusters(tree)
    members = sparse.csr_array((np.ones(len(cluster)), (np.arange(len(cluster)), cluster)))
    fine, coarse = (
        linalg.splu(matrix.tocsc(), diag_pivot_thresh=0).solve
        for matrix in (diagonal + tree + tree.T, members.T @ laplacian @ members)
    )
    inverse = linalg.LinearOperator(
        weights.shape, lambda r: fine(r) + coarse(np.bincount(cluster, r))[cluster], dtype=float
    )
    return linalg.cg(laplacian, right, rtol=1e-6, M=inverse)[0]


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
