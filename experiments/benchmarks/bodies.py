"""Convex bodies whose volumes are known. Each function returns one, and its log-volume."""

import math

import numpy as np
from jax import Array
from scipy import stats

from jaxmc import volume

Known = tuple[volume.Body, float]

# In units of the smallest lattice simplex (Chan and Robbins 1999; Beck and Pixton 2003).
BIRKHOFF = {
    3: 3,
    4: 352,
    5: 4718075,
    8: 1.28160779640793e34,
    10: 5.09103898811750e66,
}


def cube(dim: int) -> Known:
    return volume.Polytope(np.r_[np.eye(dim), -np.eye(dim)], np.ones(2 * dim)), dim * math.log(2)


def simplex(dim: int) -> Known:
    body = volume.Polytope(np.r_[-np.eye(dim), np.ones((1, dim))], np.r_[np.zeros(dim), 1])
    return body, -math.lgamma(dim + 1)


def cross_polytope(dim: int) -> Known:
    """By its 2**dim faces, or beyond 10 dimensions by a membership function."""
    if dim > 10:
        body = volume.Membership(_in_cross_polytope, np.zeros(dim), dim**-0.5, 1)
    else:
        body = volume.Polytope(2 * np.indices((2,) * dim).reshape(dim, -1).T - 1, np.ones(2**dim))
    return body, dim * math.log(2) - math.lgamma(dim + 1)


def _in_cross_polytope(x: Array) -> Array:
    return abs(x).sum() <= 1


def ball(dim: int) -> Known:
    return volume.Ball(np.ones(dim), 2), dim / 2 * math.log(4 * math.pi) - math.lgamma(dim / 2 + 1)


def rotated_box(dim: int, seed: int = 0) -> Known:
    axes, sides = stats.ortho_group.rvs(dim, random_state=seed), np.geomspace(1, 1e4, dim)
    return volume.Polytope(np.r_[axes, -axes], np.r_[sides, 0 * sides]), np.log(sides).sum()


def birkhoff(dim: int) -> Known:
    """The doubly stochastic matrices, with their volume within their hull of this dimension."""
    n = math.isqrt(dim) + 1
    sums = np.r_[np.kron(np.eye(n), np.ones(n)), np.kron(np.ones(n), np.eye(n))]
    body = volume.Polytope(-np.eye(n * n), np.zeros(n * n), sums, np.ones(2 * n))
    return body, math.log(BIRKHOFF[n] * n ** (n - 1)) - math.lgamma(dim + 1)
