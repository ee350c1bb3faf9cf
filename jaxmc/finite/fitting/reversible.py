"""The maximum-likelihood chain among those in detailed balance.

With counts c_ij and row sums c_i, it is P_ij = (c_ij + c_ji) expit(u_i - u_j) / c_i, where u
makes the rows sum to 1. That u minimises the convex sum of c_ij log(1 + exp(u_j - u_i)), whose
Hessian is a graph Laplacian. Between communicating classes u_i - u_j runs off to infinity, and
P_ij tends to c_ij / c_i; so each class is solved with its own counts alone.
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from jaxmc.finite.fitting.laplacian import solve_laplacian
from jaxmc.finite.matrices import entries

_MAX_STEPS = 500
_LAST_STEP = 1e-7  # Newton's next step would be about the square of this
_ROW_ERROR = 1e-11


def one_way(counts: sparse.csr_array) -> np.ndarray:
    """For each stored count, whether the data show no way back from its target to its source."""
    _, group = csgraph.connected_components(counts, connection="strong")
    return np.repeat(group, np.diff(counts.indptr)) != group[counts.indices]


def balanced_counts(counts: sparse.csr_array) -> sparse.csr_array:
    """c_i P_ij: the counts of each pair of states, shared out anew between its two directions."""
    source, target = entries(counts)[:2]
    kept = one_way(counts) | (source == target)
    fixed, above, below = (
        _part(counts, chosen)
        for chosen in (kept, ~kept & (source < target), ~kept & (source > target))
    )
    if not above.nnz:
        return counts
    pairs = above + 1j * below.T  # each pair once, with its counts in both directions
    totals, (p, q) = pairs.data.real + pairs.data.imag, _shares(_log_odds(pairs))
    balanced = fixed + _like(pairs, totals * p) + _like(pairs, totals * q).T
    visits = counts.sum(axis=1)
    if not (abs(balanced.sum(axis=1) - visits) <= _ROW_ERROR * visits).all():
        raise ValueError("the reversible fit did not converge on these counts")
    return balanced


def _like(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def _part(counts: sparse.csr_array, chosen: np.ndarray) -> sparse.csr_array:
    part = _like(counts, counts.data * chosen).astype(float)
    part.eliminate_zeros()
    return part


def _shares(odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """expit(odds) and expit(-odds), from one exponential."""
    ratio = np.exp(np.minimum(odds, 700))
    q = 1 / (1 + ratio)
    return ratio * q, q


def _log_odds(pairs: sparse.csr_array) -> np.ndarray:
    """u_i - u_j for each pair, by damped Newton steps."""
    (i, j), odds, ones = entries(pairs)[:2], np.zeros(pairs.nnz), np.ones(pairs.shape[0])
    forth, back = pairs.data.real.copy(), pairs.data.imag.copy()
    for _ in range(_MAX_STEPS):
        p, q = _shares(odds)
        excess = _like(pairs, forth * q - back * p)
        step = solve_laplacian(_like(pairs, (forth + back) * p * q), excess @ ones - ones @ excess)
        change = step[i] - step[j]
        size = abs(change).max()
        if size < _LAST_STEP:
            return odds + change
        # Each term's third derivative is at most its second, so a step this long always descends.
        odds += change * (np.log1p(size) / size)
    raise ValueError(f"the reversible fit did not converge in {_MAX_STEPS} Newton steps")
