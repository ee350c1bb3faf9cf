"""The exact transition matrix of each kernel, from its definition, in plain float64 NumPy."""

import itertools

import numpy as np
from scipy.sparse import csgraph


def heat_bath(exact):
    return exact.sweep(np.eye(2**exact.sites))


def glauber(exact):
    return np.mean([exact.update(np.eye(2**exact.sites), site) for site in exact.order], axis=0)


def metropolis(exact, factor=7 / 8):
    matrix = np.eye(2**exact.sites)
    for site in exact.order:
        flipped = np.arange(2**exact.sites) ^ (1 << site)
        flip = factor * np.exp(np.minimum(exact.beta * (exact.energy - exact.energy[flipped]), 0))
        matrix = matrix * (1 - flip) + (matrix * flip)[:, flipped]
    return matrix


def swendsen_wang(exact):
    def flips(clusters):
        choices = itertools.product(*({0, cluster} for cluster in set(clusters)))
        return [sum(chosen) for chosen in choices]

    return _cluster_matrix(exact, flips)


def wolff(exact, seeds, sweeps):
    def flips(clusters):
        return [sum(set(chosen)) for chosen in itertools.product(clusters, repeat=seeds)]

    move = (np.eye(2**exact.sites) + 7 * _cluster_matrix(exact, flips)) / 8
    return move @ np.linalg.matrix_power(heat_bath(exact), sweeps)


def _cluster_matrix(exact, flips):
    """`flips` lists equally likely masks, given each site's cluster as a mask, or 0 if it is held.

    Fields and clamps are edges to a ghost spin that is up. Parallel edges of one sign are merged.
    """
    ghost, states = exact.sites, np.arange(2**exact.sites)
    fields = np.where(exact.free, exact.field, np.where(np.asarray(exact.clamped) > 0, 1e9, -1e9))
    given = zip(
        [*exact.edges, *([u, ghost] for u in range(ghost))], [*exact.weights, *fields], strict=True
    )
    merged = {}
    for (u, v), weight in given:
        merged[u, v, np.sign(weight)] = merged.get((u, v, np.sign(weight)), 0) + weight
    merged = {edge: weight for edge, weight in merged.items() if weight}
    (u, v, _), weights = np.array(list(merged), int).T, np.array(list(merged.values()))
    spins = np.c_[exact.spins, np.ones(len(states))]
    holds = np.where(abs(weights) == 1e9, 1, -np.expm1(-2 * exact.beta * abs(weights)))
    chances = holds * (weights * spins[:, u] * spins[:, v] > 0)

    matrix = np.zeros((len(states), len(states)))
    for bonds in map(np.array, itertools.product([False, True], repeat=len(weights))):
        chance = np.where(bonds, chances, 1 - chances).prod(axis=1)
        joined = np.zeros((ghost + 1, ghost + 1))
        joined[u[bonds], v[bonds]] = 1
        labels = csgraph.connected_components(joined, directed=False)[1]
        masks = np.bincount(labels, 1 << np.arange(ghost + 1)).astype(int)
        outcomes = flips(np.where(labels == labels[ghost], 0, masks[labels])[:-1].tolist())
        for mask in outcomes:
            matrix[states, states ^ mask] += chance / len(outcomes)
    return matrix
