"""Small Ising models as finite chains."""

from itertools import product

import numpy as np

from jaxmc.finite import MarkovChain
from jaxmc.finite.samplers import check_size, scan_matrix
from jaxmc.host.checks import numbers, whole
from jaxmc.ising.model import Model, check_model

MAX_SITES = 20


def gibbs_chain(model: Model, beta: float, scan: str = "systematic") -> MarkovChain:
    """The exact chain of heat-bath updates. A state is a string of spins in C order, as "+--+".

    "systematic" is one sweep of `heat_bath`, "forward-backward" then goes back again, and "random"
    redraws one site (Glauber dynamics). Sweeps take up to 12 sites, and "random" up to 20.

    >>> from jaxmc import ising
    >>> gibbs_chain(ising.lattice((3, 3)), beta=0.4).mixing_time()
    11
    """
    check_model(model)
    sites = whole("the number of sites in an exact chain", model.sites, 1, MAX_SITES)
    check_size(scan, 2**sites, 2 * sites)
    spins = np.indices((2,) * sites, np.int8) * np.int8(-2) + np.int8(1)
    edges = zip(np.asarray(model.edges), np.asarray(model.signs, float), strict=True)
    bonds = sum(sign * (spins[u] * spins[v]) for (u, v), sign in edges)
    energy = -float(model.coupling) * bonds - float(model.field) * spins.sum(axis=0)
    order = np.argsort(np.ravel(model.colors), kind="stable").tolist()
    matrix = scan_matrix(-numbers("beta", beta, scalar=True) * energy, order, scan)
    return MarkovChain(matrix, map("".join, product("+-", repeat=sites)))
