"""The maximum-likelihood chain among those in detailed balance.

With counts c_ij and row sums c_i, it is P_ij = (c_ij + c_ji) expit(u_i - u_j) / c_i, where u
makes the rows sum to 1. That u minimises the convex sum of c_ij log(1 + exp(u_j - u_i)), whose
Hessian is a graph Laplacian. Between communicating classes u_i - u_j runs off to infinity, and
P_ij tends to c_ij / c_i; so each class is solved with its own counts alone.
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.special import expit

from jaxmc.finite.fitting.laplacian import solve_laplacian

_MAX_STEPS = 500
_LAST_STEP = 1e-7  # Newton's next step would be about the square of this
_ROW_ERROR = 1e-11


def one_way(counts: sparse.csr_array) -> np.ndarray:
    """For each stored count, whether the data show no way back from its target to its source."""
    _, group = csgraph.connected_components(counts, connection="strong")
    return np.repeat(group, np.diff(counts.indptr)) != group[counts.indices]


def balanced_counts(counts: sparse.csr_array) -> sparse.csr_array:
    """c_i P_ij: the counts of each pair of states, shared out anew between its two directions."""
    source, target = counts.tocoo().coords
    kept = one_way(counts) | (source == target)
    fixed = sparse.csr_array((counts.data * kept, (source, target)), counts.shape, float)
    inner = counts - fixed
    if not inner.nnz:
        return counts
    i, j = sparse.triu(inner + inner.T).coords
    forth, back = inner[i, j], inner[j, i]
    odds = _log_odds(i, j, forth, back, counts.shape[0])
    shares = np.tile(forth + back, 2) * expit(np.r_[odds, -odds])
    balanced = fixed + sparse.csr_array((shares, (np.r_[i, j], np.r_[j, i])), counts.shape)
    visits = counts.sum(axis=1)
    if not (abs(balanced.sum(axis=1) - visits) <= _ROW_ERROR * visits).all():
        raise ValueError("the reversible fit did not converge on these counts")
    return balanced


def _log_odds(
    i: np.ndarray, j: np.ndarray, forth: np.ndarray, back: np.ndarray, n: int
) -> np.ndarray:
    """u_i - u_j for each pair, by damped Newton steps."""
    odds = np.zeros(len(i))
    for _ in range(_MAX_STEPS):
        p, q = expit(odds), expit(-odds)
        excess = forth * q - back * p
        weights = sparse.csr_array(((forth + back) * p * q, (i, j)), (n, n))
        step = solve_laplacian(weights, np.bincount(i, excess, n) - np.bincount(j, excess, n))
        change = step[i] - step[j]
        size = abs(change).max()
        if size < _LAST_STEP:
            return odds + change
        # Each term's third derivative is at most its second, so a step this long always descends.
        odds += change * (np.log1p(size) / size)
    raise ValueError(f"the reversible fit did not converge in {_MAX_STEPS} Newton steps")
