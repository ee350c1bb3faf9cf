"""Transition matrices of walks, written out point by point."""

import itertools
import math

import numpy as np

from tests.exact import p_value


class Written:
    """The walk on some points. `arrive` maps an attempted point to the one reached, or to None."""

    def __init__(self, points, arrive, moves="axis", stay=0.0, drift=0.0):
        self.points = list(points)
        self.row, dim = {point: i for i, point in enumerate(self.points)}, len(self.points[0])
        self.matrix, drift = stay * np.eye(len(self.points)), np.broadcast_to(drift, dim)
        for step in itertools.product((-1, 0, 1), repeat=dim):
            if np.count_nonzero(step) != (1 if moves == "axis" else dim):
                continue
            chance = math.prod((1 + s * b) / 2 for s, b in zip(step, drift, strict=True) if s)
            chance *= (1 - stay) / (dim if moves == "axis" else 1)
            for point, i in self.row.items():
                self.matrix[i, self.row.get(arrive(np.add(point, step)), i)] += chance

    @classmethod
    def torus(cls, shape, *args, **law):
        return cls(np.ndindex(shape), lambda x: tuple(x % shape), *args, **law)

    @classmethod
    def box(cls, shape, *args, **law):
        return cls(np.ndindex(shape), tuple, *args, **law)

    @classmethod
    def region(cls, inside, dim, reach, *args, **law):
        points = itertools.product(range(-reach, reach + 1), repeat=dim)
        return cls((x for x in points if inside(np.array(x))), tuple, *args, **law)

    @classmethod
    def free(cls, dim, reach, *args, **law):
        return cls.region(lambda x: True, dim, reach, *args, **law)

    def law(self, start, steps):
        law = np.eye(len(self.points))[self.row[tuple(start)]]
        for _ in range(steps):
            law = law @ self.matrix
        return law

    def first_passage(self, start, targets, steps):
        """For t = 0, ..., steps, of being in the targets for the first time after 0."""
        law, goal, result = self.law(start, 0), [self.row[tuple(x)] for x in targets], [0.0]
        for _ in range(steps):
            law = law @ self.matrix
            result.append(law[goal].sum())
            law[goal] = 0
        return np.array(result)

    def distances(self, steps, start=None):
        """From pi at times 0 to `steps`, for one start or the worst."""
        pi = np.linalg.matrix_power((self.matrix + np.eye(len(self.points))) / 2, 2**20)[0]
        laws, curve = np.eye(len(pi)) if start is None else self.law(start, 0)[None], []
        for _ in range(steps + 1):
            curve.append(np.abs(laws - pi).sum(axis=1).max() / 2)
            laws = laws @ self.matrix
        return np.array(curve)

    def p_value(self, positions, law):
        return p_value(np.array([self.row[tuple(x)] for x in np.asarray(positions).tolist()]), law)


def p_value_of_times(times, first):
    """Against the probabilities of t = 0, 1, ..., and what is left for a walk that didn't come."""
    cells = np.where(np.isinf(times), len(first), times).astype(int)
    return p_value(cells, np.append(first, max(1 - first.sum(), 0)))


def disc(x):
    return x @ x <= 10
