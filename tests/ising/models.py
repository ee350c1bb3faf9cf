"""Small models that between them reach every path of the packed kernel."""

import itertools

import numpy as np

from jaxmc import ising


def signs(count):
    return np.random.default_rng(count).choice([-1, 1], count)


def normals(count):
    return np.random.default_rng(count).normal(size=count)


def random_edges(sites, count):
    pairs = np.random.default_rng(sites).integers(sites, size=(count, 2))
    return pairs[pairs[:, 0] != pairs[:, 1]]


def glass(edges, field=0.0, **options):
    return ising.graph(edges, 0.7 * signs(len(edges)), field, **options)


COMPLETE_5 = list(itertools.combinations(range(5), 2))
SMALL = {
    "3x3 torus": lambda field: ising.lattice((3, 3), field=field),
    "4x4 torus": lambda field: ising.lattice((4, 4), field=field),
    "2x3 torus": lambda field: ising.lattice((2, 3), field=field),
    "3x3 box": lambda field: ising.lattice((3, 3), field=field, periodic=False),
    "2x2x3 antiferromagnet": lambda field: ising.lattice(
        (2, 2, 3), -0.5, field, (False, True, True)
    ),
    "ring of 5": lambda field: ising.lattice((5,), field=field),
    "one site": lambda field: ising.lattice((1, 1), field=field),
    "+-J graph with a lone site": lambda field: glass(random_edges(9, 20), field, sites=10),
    "diluted ring": lambda field: ising.lattice((6,), [1, 0, -1, 1, 0, 1], field),
    # Repeated edges give degrees of 12, 20 and 70 on few enough sites to enumerate.
    "degree 12": lambda field: ising.graph(COMPLETE_5 * 3, 0.1, field),
    "degree 20": lambda field: ising.graph(COMPLETE_5 * 5, 0.1 * signs(50), field),
    "two-sided hub": lambda field: ising.graph(
        [(0, leaf) for leaf in range(1, 8) for _ in range(leaf + 6 * (leaf > 2))]
        + [(8, 1), (8, 7)],
        0.1,
        field,
    ),
    "hub on a triangle": lambda field: ising.graph(
        [(0, 1)] * 69 + [(0, 2), (1, 2), (2, 3), (3, 4), (4, 2)], -0.05, field
    ),
}
LARGE = {
    "32x32 torus": lambda: ising.lattice((32, 32), field=0.25),
    "67x71 torus": lambda: ising.lattice((67, 71)),
    "37x41 box": lambda: ising.lattice((37, 41), periodic=False),
    "6x6x6 glass": lambda: ising.lattice((6, 6, 6), signs(3 * 216), -0.5),
    "graph with a hub": lambda: glass(
        np.vstack([random_edges(300, 1100), [(300, i) for i in range(290)]])
    ),
}
