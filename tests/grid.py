"""Random-walk Metropolis on the line, exactly, as a chain on a fine grid."""

import numpy as np
from scipy import special, stats

SPACING = 0.02


class Grid:
    def __init__(self, log_density, scale, start):
        self.points = np.arange(-400, 701) * SPACING
        log_f = log_density(self.points)
        self.stationary = special.softmax(log_f)
        proposal = SPACING * stats.norm.pdf(self.points[:, None] - self.points, scale=scale)
        moves = proposal * np.exp(np.minimum(log_f - log_f[:, None], 0))
        self.matrix = moves + np.diag(1 - moves.sum(axis=1))
        self.start = self.cells(start)

    def cells(self, x):
        return np.rint(np.asarray(x) / SPACING).astype(int) + 400

    def laws(self, steps):
        laws = [np.eye(len(self.points))[self.start]]
        for _ in range(steps):
            laws.append(laws[-1] @ self.matrix)
        return np.array(laws)

    def law(self, steps):
        return self.laws(steps)[-1]

    def distances(self, steps, averaged=False):
        return distances(self.laws(steps), self.stationary, averaged)


def distances(laws, stationary, averaged=False):
    """Total variation at each time. The averaged law has none at time 0."""
    if averaged:
        laws = np.cumsum(laws, axis=0) / np.arange(1, len(laws) + 1)[:, None]
        return np.r_[np.nan, distances(laws, stationary)[:-1]]
    return np.abs(laws - stationary).sum(axis=1) / 2
