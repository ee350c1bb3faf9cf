"""Solving equalities for some of the coordinates, which keeps a sparse body sparse."""

import numpy as np
from scipy import linalg

from jaxmc.volume.constraints import NOISE, Affine, Empty, Rows

_DEPENDENT = 1e-10
_CONSISTENT = 1e3  # times the noise


def solutions(equalities: Rows) -> Affine:
    """The points at which all the rows are 0, as a function of the coordinates that stay free."""
    (count, dim), matrix = equalities.matrix.shape, equalities.matrix
    if not count:
        return Affine(np.zeros(dim), np.eye(dim))
    down = 1 / _largest(matrix, 1)[:, None]
    across = 1 / _largest(matrix * down, 0)
    q, r, order = linalg.qr(matrix * down * across, mode="economic", pivoting=True)
    rank = np.count_nonzero(abs(r.diagonal()) > _DEPENDENT)
    solved, free = order[:rank], np.sort(order[rank:])
    inverse = _snapped(np.linalg.solve(r[:rank, :rank], q[:, :rank].T))
    slopes = _snapped(inverse @ (matrix * down * across)[:, free])
    inverse *= across[solved, None] * down.T

    origin, sizes, basis = np.zeros(dim), np.zeros(dim), np.eye(dim)[:, free]
    origin[solved], sizes[solved] = inverse @ equalities.offsets, abs(inverse) @ equalities.sizes
    origin[solved] += inverse @ equalities(origin)
    basis[solved] = -slopes * across[solved, None] / across[free]
    if np.any(abs(equalities(origin)) > _CONSISTENT * equalities.noise(sizes)):
        raise Empty
    return Affine(origin, basis, sizes)


def _largest(matrix: np.ndarray, axis: int) -> np.ndarray:
    largest = abs(matrix).max(axis=axis)
    return np.where(largest, largest, 1)


def _snapped(matrix: np.ndarray) -> np.ndarray:
    return np.where(abs(matrix) < NOISE, 0, matrix)
