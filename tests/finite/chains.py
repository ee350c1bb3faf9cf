"""Chains to test on, and slow, plain references."""

from fractions import Fraction

import numpy as np
from scipy import sparse

from jaxmc.finite import MarkovChain

MOODS = [[0.6, 0.4], [0.4, 0.6]]
WEATHER = [[0.5, 0.25, 0.25], [0.5, 0, 0.5], [0.25, 0.25, 0.5]]
TWO_LAWS = [[0, 0.25, 0, 0.75], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]]


def random_chain(seed, size=None, reversible=False, orders=0, stay=None):
    """Irreducible, with about half of all moves, whose weights span `orders` powers of ten."""
    rng = np.random.default_rng(seed)
    size = size or int(rng.integers(2, 13))
    weights = rng.random((size, size)) * (rng.random((size, size)) < 0.5)
    weights += np.roll(np.eye(size), 1, axis=1)
    weights *= 10.0 ** (-orders * rng.random((size, size)))
    chain = MarkovChain.from_weights(weights + weights.T if reversible else weights)
    return chain.lazy(rng.choice([0.01, 0.2, 0.5]) if stay is None else stay)


def cycle(size, stay=0.5):
    ring = np.arange(size)
    return MarkovChain.from_graph(np.c_[ring, np.roll(ring, 1)]).lazy(stay)


def birth_death(up, down):
    up, down = np.asarray(up, float), np.asarray(down, float)
    stay = 1 - np.r_[up, 0] - np.r_[0, down]
    return sparse.diags_array([down, stay, up], offsets=[-1, 0, 1]).tocsr()


def grid_edges(*shape):
    sites = np.arange(np.prod(shape)).reshape(shape)
    sides = [[np.delete(sites, end, axis).ravel() for axis in range(len(shape))] for end in (0, -1)]
    return np.column_stack([np.concatenate(side) for side in sides])


def two_blocks(coupling):
    """pi is 3/4 on the first block, which is left a third as often."""
    block = np.array([[0.2, 0.5, 0.3], [0.3, 0.2, 0.5], [0.5, 0.3, 0.2]])
    return np.block([[block, coupling * np.eye(3)], [3 * coupling * np.eye(3), block]])


def with_known_law(edges, seed, orders=0):
    """Not reversible: each directed cycle carries one flow, so as much enters a state as leaves.

    `edges` lists cycles of one length. Returns the chain and its stationary law.
    """
    flows = 10.0 ** (-orders * np.random.default_rng(seed).random(len(edges)))
    return from_cycles(edges, flows)


def from_cycles(cycles, flows):
    ends = cycles.ravel(), np.roll(cycles, 1, axis=1).ravel()
    weights = sparse.coo_array((np.repeat(flows, cycles.shape[1]), ends)).tocsr()
    return MarkovChain.from_weights(weights), weights.sum(axis=1) / weights.sum()


def rational_visits(matrix, inside):
    """N on some states, by Gauss-Jordan in exact fractions. Each row's stay is what is left."""
    rows = [[Fraction(x) for x in row] for row in np.asarray(matrix, float)]
    table = [
        [sum(rows[i]) - rows[i][i] if i == j else -rows[i][j] for j in inside]
        + [Fraction(int(i == j)) for j in inside]
        for i in inside
    ]
    for k in range(len(inside)):
        table[k] = [x / table[k][k] for x in table[k]]
        for i, row in enumerate(table):
            if i != k:
                table[i] = [x - row[k] * y for x, y in zip(row, table[k], strict=True)]
    return np.array([row[len(inside) :] for row in table], float).reshape(len(inside), -1)


def rational_law(matrix):
    weights = np.r_[1, matrix[0, 1:] @ rational_visits(matrix, range(1, len(matrix)))]
    return weights / weights.sum()


def stepped(chain, steps):
    """P^t for t = 0, ..., steps."""
    matrix = chain.matrix.toarray() if sparse.issparse(chain.matrix) else chain.matrix
    powers = [np.eye(len(chain))]
    for _ in range(steps):
        powers.append(powers[-1] @ matrix)
    return np.array(powers)


def worst_distance(laws, pi):
    return abs(laws - pi).sum(axis=-1).max(axis=-1) / 2


def assert_close(found, expected, rtol=1e-12, atol=0):
    np.testing.assert_allclose(found, expected, rtol=rtol, atol=atol)
