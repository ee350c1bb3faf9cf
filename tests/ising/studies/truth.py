"""Thermal averages of a small model, state by state and straight from their definitions."""

import itertools

import numpy as np
from scipy import special, stats

from tests.exact import FALSE_ALARM


class Truth:
    def __init__(self, model, beta):
        spins = np.array(list(itertools.product([1, -1], repeat=model.sites)))
        if model.clamped is not None:
            spins = spins[(spins * np.asarray(model.clamped) >= 0).all(axis=1)]
        u, v = np.asarray(model.edges).T
        energy = -(spins[:, u] * spins[:, v]) @ np.asarray(model.weights, float)
        energy -= spins @ np.asarray(model.fields, float)
        self.model, self.beta, self.spins = model, beta, spins
        self.law, self.log_z = special.softmax(-beta * energy), special.logsumexp(-beta * energy)
        self.pairs = spins.T * self.law @ spins
        m, e = spins.mean(axis=1), energy / model.sites
        size, susceptibility, binder = self.order(m)
        self.averages = {
            "energy": self.law @ e,
            "specific_heat": beta * self.response(e),
            "magnetization": self.law @ m,
            "signed_susceptibility": self.response(m),
            "abs_magnetization": size,
            "susceptibility": susceptibility,
            "binder": binder,
        }

    def response(self, x):
        return self.beta * self.model.sites * self.law @ (x - self.law @ x) ** 2

    def order(self, m):
        binder = 1 - self.law @ m**4 / (3 * (self.law @ m**2) ** 2)
        return self.law @ abs(m), self.response(abs(m)), binder


def assert_covers(estimate, expected, units=256, tightness=None):
    """Within Student's limit for so many independent units, and with a useful error."""
    value, error = estimate
    limit = stats.t.isf(FALSE_ALARM / 2 / np.size(value), units - 1)
    assert np.all(np.abs(value - expected) <= limit * error + 1e-12), (estimate, expected)
    assert np.all(error <= (tightness or 0.05) * np.maximum(np.abs(expected), 0.1))
