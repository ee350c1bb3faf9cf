"""Ground truth by enumeration, in plain float64 NumPy, and the statistical test against it."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

FALSE_ALARM = 1e-6
SIGMAS = stats.norm.isf(FALSE_ALARM / 2)


def lattice_edges(shape, periodic=True):
    """Bonds in the documented order, found site by site."""
    edges = []
    for axis, wraps in enumerate(np.broadcast_to(periodic, len(shape))):
        for site in itertools.product(*map(range, shape)):
            other = list(site)
            other[axis] += 1
            if shape[axis] > 1 and (wraps or other[axis] < shape[axis]):
                edges.append([np.ravel_multi_index(x, shape, mode="wrap") for x in (site, other)])
    return np.array(edges, int).reshape(-1, 2)


@dataclass
class Enumerated:
    """Heat bath on all 2**n states. In state i, site u is up if bit u of i is set."""

    sites: int
    edges: np.ndarray
    weights: np.ndarray
    field: float | np.ndarray
    beta: float
    colors: np.ndarray
    clamped: int | np.ndarray = 0

    def __post_init__(self):
        self.spins = 2 * (np.arange(2**self.sites)[:, None] >> np.arange(self.sites) & 1) - 1
        u, v = np.asarray(self.edges).T
        bonds = (self.weights * self.spins[:, u] * self.spins[:, v]).sum(1)
        self.energy = -bonds - (self.field * self.spins).sum(1)
        allowed = (self.spins * self.clamped >= 0).all(1)
        self.stationary = special.softmax(np.where(allowed, -self.beta * self.energy, -np.inf))
        self.free = np.broadcast_to(self.clamped, self.sites) == 0
        self.order = [u for u in np.argsort(self.colors, kind="stable") if self.free[u]]

    @classmethod
    def of(cls, model, beta):
        """Takes the model's word for its edges and colours; test_builders checks those."""
        edges, weights = np.asarray(model.edges), np.asarray(model.weights, float)
        if model.complete:
            edges, weights = np.transpose(np.triu_indices(model.sites, 1)), float(model.coupling)
        clamped = 0 if model.clamped is None else np.asarray(model.clamped)
        fields = np.asarray(model.fields, float)
        return cls(model.sites, edges, weights, fields, beta, np.ravel(model.colors), clamped)

    def update(self, laws, site):
        flipped = np.arange(2**self.sites) ^ (1 << site)
        chosen = special.expit(self.beta * (self.energy[flipped] - self.energy))
        return (laws + laws[..., flipped]) * chosen

    def sweep(self, laws):
        """laws @ P, for laws shaped (..., state)."""
        for site in self.order:
            laws = self.update(laws, site)
        return laws

    def row(self, start, steps):
        """The row of P^t for a start given as spins."""
        law = np.zeros(2**self.sites)
        law[index_of(np.reshape(start, (1, -1)))] = 1
        for _ in range(steps):
            law = self.sweep(law)
        return law

    def distances(self, steps, laws=None):
        """Total variation at times 0 to `steps`, for the worst of `laws` or of all starts."""
        laws = np.eye(2**self.sites) if laws is None else np.atleast_2d(laws)
        curve = []
        for _ in range(steps + 1):
            curve.append(np.abs(laws - self.stationary).sum(1).max() / 2)
            laws = self.sweep(laws)
        return np.array(curve)


def index_of(spins):
    up = np.asarray(spins).reshape(len(spins), -1) > 0
    return up @ (1 << np.arange(up.shape[1]))


def p_value(states, law):
    """Pearson's test. Rare states are pooled, in order of probability, into cells expecting 50."""
    counts = np.bincount(states, minlength=len(law))
    if counts[law < 1e-30].any():
        return 0.0
    order = np.argsort(law)
    expected = law[order] * len(states)
    cells, cell, filled = np.empty(len(law), int), 0, 0.0
    for i, amount in enumerate(expected):
        if filled >= 50:
            cell, filled = cell + 1, 0.0
        cells[i], filled = cell, filled + amount
    if cell == 0:  # one state has nearly all the weight: count the departures from it
        return stats.binomtest(
            int(counts.sum() - counts[order[-1]]), len(states), law[order[:-1]].sum()
        ).pvalue
    observed, expected = np.bincount(cells, counts[order]), np.bincount(cells, expected)
    return stats.chi2.sf(((observed - expected) ** 2 / expected).sum(), cell)


def plausible_failures(trials, rate):
    """The most failures that a true failure rate of `rate` can be expected to produce."""
    return stats.binom.isf(FALSE_ALARM, trials, rate)
